# Compares what this build and a release print. RELEASE is a commit, or a built sprof.

.PHONY: compare
compare: all cases
	$(if $(RELEASE),,$(error name a commit or a binary, as in: make compare RELEASE=6447f5c))
	+@$(PYTHON) tests/compare/compare.py $(COMPARE_FLAGS) $(BUILD) $(RELEASE)
