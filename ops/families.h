#pragma once

#include "ops/op_info.h"

namespace grapnel {

// Arithmetic, comparisons, casts, reductions and matrix products.
void DefineArithmeticOps(OpTable& ops);
void DefineLogicOps(OpTable& ops);
void DefineTranscendentalOps(OpTable& ops);
void DefineActivationOps(OpTable& ops);
void DefineConversionOps(OpTable& ops);
void DefineReductionOps(OpTable& ops);
void DefineMatrixOps(OpTable& ops);

// Constants, shapes, slicing, joining and other data movement.
void DefineSourceOps(OpTable& ops);
void DefineReshapingOps(OpTable& ops);
void DefineSlicingOps(OpTable& ops);
void DefineJoiningOps(OpTable& ops);
void DefineGatheringOps(OpTable& ops);
void DefineAxisListOps(OpTable& ops);

// Convolutions, pooling, normalization and images.

// Control flow, calls, containers, variables, randomness, input and output.

}  // namespace grapnel
