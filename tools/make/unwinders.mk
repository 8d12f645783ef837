# Outside unwinders as walkers in the guest. `make unwinders` builds the examples for x64, and
# libgcc's for every target with a C library. `make compare` prints the table of docs/unwinders.md.

UNWINDERS := $(BUILD)/unwinders
LLVM_LIBUNWIND ?= $(lastword $(sort $(wildcard /usr/lib/llvm-*/lib/libunwind.so.1)))
GUEST_FLAGS := -O2 -shared -fPIC -funwind-tables -Isim/include

TRIPLE_ia32 := i686-linux-gnu
TRIPLE_x64 := x86_64-linux-gnu
TRIPLE_arm := arm-linux-gnueabihf
TRIPLE_arm64 := aarch64-linux-gnu
TRIPLE_riscv64 := riscv64-linux-gnu
TRIPLE_ppc32 := powerpc-linux-gnu
TRIPLE_mips32 := mips-linux-gnu
TRIPLE_s390x := s390x-linux-gnu

LINK_libunwind := -lunwind
LINK_libbacktrace := -lbacktrace
LINK_gperftools := -lprofiler
LINK_abseil := -fno-omit-frame-pointer -labsl_stacktrace

X64_UNWINDERS := $(patsubst %,$(UNWINDERS)/%.so,backtrace libunwind llvm libbacktrace gperftools abseil)

.PHONY: unwinders compare
unwinders: $(X64_UNWINDERS) \
	$(patsubst %,$(UNWINDERS)/libgcc-%.so,ia32 x64 arm arm64 riscv64 ppc32 mips32 s390x)

compare: $(BUILD)/walkcheck $(X64_UNWINDERS)
	@python3 tools/bench/compare.py $(BUILD)

$(UNWINDERS)/libgcc-%.so: walkers/examples/guest_libgcc.c
	@mkdir -p $(@D)
	$(TRIPLE_$*)-gcc $(GUEST_FLAGS) -o $@ $<

$(UNWINDERS)/llvm.so: walkers/examples/guest_libgcc.c
	@mkdir -p $(@D)
	$(TRIPLE_x64)-gcc $(GUEST_FLAGS) -o $@ $< $(or $(LLVM_LIBUNWIND),$(error install libunwind-14))

$(UNWINDERS)/%.so: walkers/examples/guest_%.c
	@mkdir -p $(@D)
	$(TRIPLE_x64)-gcc $(GUEST_FLAGS) -o $@ $< $(LINK_$*)

$(UNWINDERS)/%.so: walkers/examples/guest_%.cc
	@mkdir -p $(@D)
	$(TRIPLE_x64)-g++ $(GUEST_FLAGS) -o $@ $< $(LINK_$*)
