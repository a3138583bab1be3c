// What the processor at hand can run, and which of that is used. The operators and the runtime both ask here.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

// These instructions are written in assembly, so that one AVX-512 build serves processors with them and without. Older
// tool chains cannot assemble them.
#if defined(__AVX512F__) && (__GNUC__ >= 11 || __clang_major__ >= 12)
#define T2T_HAS_NARROW_PRODUCTS
#include <cpuid.h>
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace t2t {

using Names = std::vector<std::string>;  // the fastest first

// The first, unless an environment variable names another.
inline std::string chosen(const Names& available, const std::string& variable) {
    const char* asked = std::getenv(variable.c_str());
    if (!asked) return available.front();
    if (std::count(available.begin(), available.end(), asked)) return asked;
    std::string listed;
    for (const std::string& name : available) listed += (listed.empty() ? "" : ", ") + name;
    throw std::invalid_argument(variable + " is " + asked + ", but this processor runs only " + listed + ".");
}

// The builds that run here. Only the baseline one may ask, since it runs everywhere.
inline Names instruction_sets() {
#ifdef __x86_64__
    // avx2x16 is AVX-512's code compiled for AVX2, and only tests use it.
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512vl"))
        return {"avx512", "avx2", "baseline", "avx2x16"};
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return {"avx2", "baseline", "avx2x16"};
#endif
    return {"baseline"};
}

inline std::string instruction_set() { return chosen(instruction_sets(), "T2T_ISA"); }

struct Extensions {
    bool vnni = false, avx512_bf16 = false, amx = false;
};

inline Extensions extensions() {
    static const Extensions known = [] {
        Extensions found;
#ifdef T2T_HAS_NARROW_PRODUCTS
        constexpr unsigned VNNI = 1 << 11, AMX_BF16_AND_INT8 = 1 << 22 | 1 << 25, AVX512_BF16 = 1 << 5;
        unsigned a, b, c, d;
        __cpuid_count(7, 0, a, b, c, d);
        found.vnni = c & VNNI;
#ifdef __linux__
        // Linux saves the tiles only for a process that has asked.
        constexpr int REQUEST_PERMISSION = 0x1023, TILE_DATA = 18;
        found.amx = !(~d & AMX_BF16_AND_INT8) && syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
#endif
        __cpuid_count(7, 1, a, b, c, d);
        found.avx512_bf16 = a & AVX512_BF16;
#endif
        return found;
    }();
    return known;
}

// What multiplies bfloat16 or int8. PLAIN is the build's own vector instructions.
enum class Instructions { PLAIN, AVX512, AMX, EMULATED_AMX };

inline Names narrow_instructions(bool has_avx512, const char* avx512, const char* plain) {
    Names names;
    if (extensions().amx) names.push_back("amx");
    if (has_avx512) names.push_back(avx512);
    names.push_back(plain);
    if (T2T_LANES == 16) names.push_back("emulated-amx");
    return names;
}

inline Names bfloat16_instructions() {
    return narrow_instructions(extensions().avx512_bf16, "avx512-bf16", "emulated");
}
inline Names int8_instructions() { return narrow_instructions(extensions().vnni, "avx512-vnni", "plain"); }
inline std::string bfloat16_choice() { return chosen(bfloat16_instructions(), "T2T_BF16"); }
inline std::string int8_choice() { return chosen(int8_instructions(), "T2T_INT8"); }

inline Instructions instructions_named(const std::string& name) {
    if (name == "amx") return Instructions::AMX;
    if (name == "emulated-amx") return Instructions::EMULATED_AMX;
    return name.rfind("avx512", 0) == 0 ? Instructions::AVX512 : Instructions::PLAIN;
}

}  // namespace t2t
