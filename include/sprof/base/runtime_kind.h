/* The language runtimes whose own frames sprof shows. Recordings hold these numbers. */
#pragma once

enum runtime_kind {
	RUNTIME_NONE,
	RUNTIME_PYTHON,
	RUNTIME_JAVA,
	RUNTIME_NODE,
	RUNTIME_KINDS,
};
