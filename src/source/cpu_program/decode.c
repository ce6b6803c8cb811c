#include "source/cpu_program/decode.h"

#include "base/memory.h"
#include "base/text.h"

#include <capstone/capstone.h>
#include <string.h>

/* The rest of a name that starts with one of `stems`, or NULL. */
static const char *after(const char *name, const char *const *stems) {
    for (; *stems; stems++)
        if (text_starts(name, *stems))
            return name + strlen(*stems);
    return NULL;
}

#define AFTER(name, ...) after(name, (const char *const[]){__VA_ARGS__, NULL})

/* Its name ends with a letter for scalar or packed, and one for single or double. */
static bool take_real(const char *name, int register_bytes, struct instruction *instruction) {
    const char *plain =
        AFTER(name, "addsub", "add", "sub", "mul", "div", "hadd", "hsub", "sqrt", "dp");
    const bool fused = AFTER(name, "fmadd", "fmsub", "fnmadd", "fnmsub");
    const char *ending = fused ? name + strlen(name) - 2 : plain;
    if (!ending || strlen(ending) != 2 || !strchr("sp", ending[0]) || !strchr("sd", ending[1]))
        return false;
    const int lanes = ending[0] == 's' ? 1 : register_bytes / (ending[1] == 'd' ? 8 : 4);
    instruction->precision = ending[1] == 'd' ? PRECISION_FP64 : PRECISION_FP32;
    instruction->vector_bits = ending[0] == 's' ? 0 : 8 * register_bytes;
    instruction->is_fused = fused;
    instruction->roots = text_starts(name, "sqrt") ? lanes : 0;
    instruction->divides = text_starts(name, "div") ? lanes : 0;
    instruction->flops = instruction->roots                 ? 0
                         : fused || text_starts(name, "dp") ? 2 * lanes
                                                            : lanes;
    return true;
}

static bool take_x87(const char *name, struct instruction *instruction) {
    instruction->precision = PRECISION_FP64;
    instruction->divides = AFTER(name, "fdiv", "fidiv") != NULL;
    instruction->roots = text_is(name, "fsqrt");
    instruction->flops =
        instruction->divides || AFTER(name, "fadd", "fsub", "fmul", "fiadd", "fisub", "fimul");
    return instruction->flops || instruction->roots;
}

/* A register's xor with itself only clears it. */
static void take_integer(const char *name, const cs_x86 *x86, struct instruction *instruction) {
    const cs_x86_op *last = &x86->operands[x86->op_count - 1];
    if (x86->op_count > 1 && strstr(name, "xor") && last->type == X86_OP_REG &&
        last[-1].type == X86_OP_REG && last->reg == last[-1].reg)
        return;
    if (AFTER(name, "padd", "psub", "pmul", "psll", "psrl", "psra", "pxor", "pand", "por")) {
        const char *lane = strchr("bwdq", name[strlen(name) - 1]);
        const int bytes = !lane || !AFTER(name, "padd", "psub", "pmul", "ps") ? 4
                          : *lane == 'q'                                      ? 8
                          : *lane == 'd'                                      ? 4
                          : *lane == 'w'                                      ? 2
                                                                              : 1;
        instruction->integer_ops = x86->operands[0].size / bytes;
        return;
    }
    static const char *const scalars[] = {"imul", "mul", "mulx",   "div",   "idiv", "shl",
                                          "shr",  "sar", "sal",    "shlx",  "shrx", "sarx",
                                          "rol",  "ror", "rorx",   "xor",   "and",  "andn",
                                          "or",   "not", "popcnt", "crc32", NULL};
    instruction->integer_ops = text_index(scalars, name) >= 0;
    instruction->integer_divides = text_is(name, "div") || text_is(name, "idiv");
}

static int register_number(unsigned id) {
#define LEGACY(x, low)                                                                             \
    { X86_REG_R##x, X86_REG_E##x, X86_REG_##x, X86_REG_##low }
#define NUMBERED(n)                                                                                \
    { X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B }
    static const unsigned parts[REGISTERS][4] = {
        LEGACY(AX, AL),  LEGACY(CX, CL),  LEGACY(DX, DL),  LEGACY(BX, BL),
        LEGACY(SP, SPL), LEGACY(BP, BPL), LEGACY(SI, SIL), LEGACY(DI, DIL),
        NUMBERED(8),     NUMBERED(9),     NUMBERED(10),    NUMBERED(11),
        NUMBERED(12),    NUMBERED(13),    NUMBERED(14),    NUMBERED(15)};
    for (int number = 0; number < REGISTERS; number++)
        for (int part = 0; part < COUNT_OF(*parts); part++)
            if (parts[number][part] == id)
                return number;
    return id == X86_REG_RIP ? PROGRAM_COUNTER : NO_REGISTER;
}

static unsigned bit_of(int number) {
    return number < REGISTERS ? 1U << number : 0;
}

/* The first operand is the one that is written. Capstone 4 marks some of AVX's stores as reads. */
static void take_operands(const char *name, const cs_insn *decoded,
                          struct instruction *instruction) {
    const cs_x86 *x86 = &decoded->detail->x86;
    const bool only_reads = AFTER(name, "cmp", "test", "push") && !strstr(name, "xchg");
    bool has_vector = false;
    EACH(operand, x86->operands + 0, x86->op_count) {
        const bool is_first = operand == x86->operands;
        if (operand->type == X86_OP_REG) {
            const unsigned bit = bit_of(register_number(operand->reg));
            has_vector = has_vector || !bit;
            instruction->named |= bit;
            instruction->overwrites |= (is_first && !only_reads) || strstr(name, "xchg") ? bit : 0;
        } else if (operand->type == X86_OP_MEM && operand->mem.segment == X86_REG_INVALID) {
            const int base = register_number(operand->mem.base);
            instruction->address =
                (struct address){base, register_number(operand->mem.index), operand->mem.scale,
                                 operand->mem.disp + (base == PROGRAM_COUNTER ? decoded->size : 0)};
            instruction->named |= address_registers(&instruction->address);
            instruction->has_address = !text_is(name, "lea") && !text_is(name, "nop");
            instruction->stores =
                is_first && AFTER(name, "mov", "add", "sub", "inc", "dec", "and", "or", "xor");
        }
    }
    EACH(implied, decoded->detail->regs_write + 0, decoded->detail->regs_write_count)
        instruction->overwrites |= bit_of(register_number(*implied));
    instruction->is_integer_local =
        instruction->has_address && !has_vector && instruction->address.base == FRAME_POINTER &&
        instruction->address.index == NO_REGISTER && instruction->address.offset < 0;
}

/* It was decoded at address 0. A branch is taken to be followed if it goes back, as a loop's does.
 */
static int64_t next_of(const char *name, const cs_insn *decoded) {
    const cs_x86_op *target = decoded->detail->x86.operands;
    if (AFTER(name, "call", "ret", "syscall") || (name[0] == 'j' && target->type != X86_OP_IMM))
        return 0;
    return name[0] == 'j' && (target->imm < 0 || text_is(name, "jmp")) ? target->imm
                                                                       : decoded->size;
}

struct instruction instruction_decode(const uint8_t *code, size_t bytes) {
    static csh decoder;
    static cs_insn *decoded;
    struct instruction instruction = {0};
    uint64_t address = 0;
    if (!decoded && cs_open(CS_ARCH_X86, CS_MODE_64, &decoder) == CS_ERR_OK) {
        cs_option(decoder, CS_OPT_DETAIL, CS_OPT_ON);
        decoded = cs_malloc(decoder);
    }
    if (!decoded || !cs_disasm_iter(decoder, &code, &bytes, &address, decoded))
        return instruction;
    const cs_x86 *x86 = &decoded->detail->x86;
    const char *name = cs_insn_name(decoder, decoded->id);
    name += name[0] == 'v';
    instruction.is_atomic = text_starts(decoded->mnemonic, "lock");
    instruction.next = next_of(name, decoded);
    take_operands(name, decoded, &instruction);
    for (int i = 0; i < x86->op_count; i++)
        if (x86->operands[i].type == X86_OP_MEM)
            instruction.memory_bytes = strstr(name, "gather")
                                           ? strstr(name, "pd") || text_ends(name, "q") ? 8 : 4
                                           : x86->operands[i].size;
    if (!take_real(name, x86->op_count ? x86->operands[0].size : 0, &instruction) &&
        !take_x87(name, &instruction) && x86->op_count > 0)
        take_integer(name, x86, &instruction);
    return instruction;
}
