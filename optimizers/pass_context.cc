#include "optimizers/pass_context.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "analysis/roots.h"
#include "ops/calls.h"
#include "ops/properties.h"
#include "optimizers/result.h"

namespace grapnel {

PassContext::PassContext(Model& model, const Interface& interface, const OptimizeOptions& options,
                         OptimizeResult& result)
    : model_(model), interface_(interface), options_(options), result_(result) {
  for (const Node node : NamedNodes(model.main(), interface)) pinned_.emplace(node.name());
  pinned_later_.insert(interface.kept_nodes.begin(), interface.kept_nodes.end());
  for (const Feed& feed : interface.feeds) pinned_later_.insert(feed.tensor.node);
  for (const TensorName& fetch : interface.fetches) {
    if (fetch.port > 0) pinned_later_.insert(fetch.node);
  }
  fixed_functions_.insert(interface.entry_functions.begin(), interface.entry_functions.end());
  for (const ModelHeader::Gradient& entry : model.header().gradients) {
    fixed_functions_.insert({entry.function, entry.gradient});
  }
}

bool PassContext::IsPinned(Node node) const {
  if (!node.graph().is_function()) return pinned_.contains(node.name());
  // Whoever loads a SavedModel may differentiate its functions, to train it further.
  return !interface_.entry_functions.empty() && OverridesGradient(node);
}

bool PassContext::PinsLaterOutputs(Node node) const {
  return !node.graph().is_function() && pinned_later_.contains(node.name());
}

bool PassContext::HasFixedSignature(const Graph& function) const {
  return function.is_opaque() || fixed_functions_.contains(function.name()) ||
         IsSwappable(function.header().attrs);
}

Shapes& PassContext::shapes() {
  if (shapes_ == nullptr) shapes_ = std::make_unique<Shapes>(model_, interface_);
  return *shapes_;
}

const CallGraph& PassContext::calls() {
  if (calls_ == nullptr) calls_ = std::make_unique<CallGraph>(model_);
  return *calls_;
}

void PassContext::BeginPass(PassResult& pass) {
  pass_ = &pass;
  calls_.reset();
}

bool PassContext::MayRewrite() const {
  return !options_.max_rewrites || result_.rewrites < *options_.max_rewrites;
}

void PassContext::CountRewrite(absl::string_view where) {
  ++result_.rewrites;
  ++pass_->rewrites;
  if (options_.max_rewrites) result_.last_rewrite = absl::StrCat(pass_->name, " at ", where);
}

bool PassContext::TakeRewrite(absl::string_view where) {
  if (!MayRewrite()) return false;
  CountRewrite(where);
  return true;
}

void PassContext::Note(std::string text) {
  if (notes_.insert(text).second) pass_->notes.push_back(std::move(text));
}

}  // namespace grapnel
