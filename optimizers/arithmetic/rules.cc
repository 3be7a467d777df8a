#include "optimizers/arithmetic/rules.h"

#include <absl/algorithm/container.h>

#include "analysis/symbolic_sizes.h"
#include "ops/algebra.h"
#include "ops/op_info.h"

namespace grapnel {

std::optional<Tensor> UniformOf(const Rewriter& rewriter, Output tensor) {
  return UniformValue(tensor, [&](Output each) { return rewriter.constant(each); });
}

bool IsAll(const Rewriter& rewriter, Output tensor, double number) {
  const std::optional<Tensor> value = UniformOf(rewriter, tensor);
  return value && IsNumber(*value, number);
}

bool Absorbs(Rewriter& rewriter, Output kept, Output other) {
  const Tensor* value = rewriter.constant(other);
  if (value != nullptr && value->rank() == 0) return true;
  const Shape &own = rewriter.shape(kept), &others = rewriter.shape(other);
  if (others.rank() == 0) return true;
  if (!others.has_rank() || others.rank() > own.rank()) return false;
  for (int back = 1; back <= others.rank(); ++back) {
    const int64_t size = others.dim(-back), own_size = own.dim(-back);
    if (size == kUnknownDim && own_size == kUnknownDim) {
      const auto& dims = rewriter.symbolic(other).dims;
      const auto& own_dims = rewriter.symbolic(kept).dims;
      if (dims && own_dims && dims->end()[-back] == own_dims->end()[-back]) continue;
    }
    // A known size other than one is the result's, or the op fails.
    if (size != 1 && (own_size == kUnknownDim || own_size == 1 || (size >= 0 && size != own_size)))
      return false;
  }
  return true;
}

bool CanBypass(Rewriter& rewriter, Output tensor) {
  return IsPure(tensor.node) && absl::c_none_of(tensor.node.inputs(), [&](Output input) {
           return rewriter.MayAliasVariable(input) ||
                  rewriter.context().MayBeOverwritten(input.node);
         });
}

}  // namespace grapnel
