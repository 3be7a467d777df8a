#pragma once

#include "formats/model_file.h"

namespace grapnel {

// Sets the file's interface: what the user named, and what must keep working in the output's form.
// Takes out of the MetaGraph what then cannot.
void ChooseRoots(const ReadOptions& options, FileForm output, ModelFile& file);

}  // namespace grapnel
