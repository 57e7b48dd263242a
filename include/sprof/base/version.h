/* The program's version. The Makefile reads it from here. */
#pragma once

#define SPROF_VERSION "0.1.0"
