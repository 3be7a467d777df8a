#pragma once

#include "optimizers/rewriter.h"

namespace grapnel {

// A VALID convolution of a Pad becomes a SAME one, if that pads with the same zeros.
bool FoldPadding(Rewriter& rewriter, Node convolution);

}  // namespace grapnel
