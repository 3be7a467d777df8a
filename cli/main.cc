#include "cli/commands.h"

int main(int argc, char** argv) { return grapnel::RunProgram(argc, argv); }
