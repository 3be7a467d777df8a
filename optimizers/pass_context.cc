#include "optimizers/pass_context.h"

#include <utility>

#include <absl/strings/str_cat.h>

#include "analysis/overwritten.h"
#include "analysis/roots.h"
#include "ops/calls.h"
#include "ops/properties.h"
#include "optimizers/result.h"

namespace grapnel {

PassContext::PassContext(Model& model, const Interface& interface, const OptimizeOptions& options,
                         OptimizeResult& result)
    : model_(model),
      interface_(interface),
      options_(options),
      result_(result),
      pins_(model.main(), interface),
      sealed_(DifferentiatedFunctions(model)) {
  fixed_functions_.insert(interface.entry_functions.begin(), interface.entry_functions.end());
  for (const ModelHeader::Gradient& entry : model.header().gradients) {
    fixed_functions_.insert({entry.function, entry.gradient});
  }
}

bool PassContext::IsPinned(Node node) const {
  if (!node.graph().is_function()) return pins_.Has(node);
  // Whoever loads a SavedModel may differentiate its functions, to train it further.
  return !interface_.entry_functions.empty() && OverridesGradient(node);
}

std::vector<Graph*> PassContext::graphs() const {
  std::vector<Graph*> graphs = model_.graphs();
  std::erase_if(graphs, [&](const Graph* graph) { return IsSealed(*graph); });
  return graphs;
}

bool PassContext::HasFixedSignature(const Graph& function) const {
  return IsSealed(function) || fixed_functions_.contains(function.name()) ||
         IsSwappable(function.header().attrs);
}

Shapes& PassContext::shapes() {
  if (shapes_ == nullptr) shapes_ = std::make_unique<Shapes>(model_, interface_);
  return *shapes_;
}

const CallGraph& PassContext::calls() {
  if (calls_ == nullptr) calls_ = CurrentCalls();
  return *calls_;
}

void PassContext::ForgetIfChanged() {
  if (std::exchange(current_version_, model_.version()) == model_.version()) return;
  current_calls_.reset();
  current_analyses_ = {};
}

std::shared_ptr<const CallGraph> PassContext::CurrentCalls() {
  ForgetIfChanged();
  if (current_calls_ == nullptr) current_calls_ = std::make_shared<const CallGraph>(model_);
  return current_calls_;
}

PassContext::MainGraphAnalyses& PassContext::CurrentAnalyses() {
  ForgetIfChanged();
  return current_analyses_;
}

bool PassContext::MayBeOverwritten(Node node) {
  if (!overwritten_) overwritten_ = FindOverwritten(model_);
  return overwritten_->contains(node);
}

void PassContext::BeginPass(PassResult& pass) {
  pass_ = &pass;
  // These rest on what the last pass knew of the calls, which it may have made too cautious.
  if (calls_ != nullptr && (current_version_ != model_.version() || calls_ != current_calls_))
    current_analyses_.preconditions.reset();
  calls_.reset();
  if (!sealed_.empty()) sealed_ = DifferentiatedFunctions(model_);
  if (overwritten_ && !overwritten_->empty()) overwritten_.reset();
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

void PassContext::CountPruned(int64_t count) {
  if (pass_ != nullptr) pass_->rewrites += count;
}

void PassContext::Note(std::string text) {
  if (notes_.insert(text).second) pass_->notes.push_back(std::move(text));
}

}  // namespace grapnel
