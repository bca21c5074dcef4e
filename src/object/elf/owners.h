/* Its functions are now in symbols.h. */
#pragma once
#include "object/elf/symbols.h"
