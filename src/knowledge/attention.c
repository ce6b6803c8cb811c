/* The FLOPs of fused attention, which computes only the scores that its mask leaves. */
#include "knowledge/formulas.h"

#include <math.h>

/* A query sees the keys from `before` places before its own to `after` places after it. */
struct mask {
    double before, after;
    bool aligns_last_key;
};

/* `count` sequences, each with this many queries and keys. */
struct sequences {
    double count, queries, keys, heads;
    enum certainty certainty;
};

/* FlashAttention and cuDNN have one name for an argument, and the memory-efficient kernel another.
 */
static const struct argument *either(const struct arguments *inputs, const char *name,
                                     const char *other_name) {
    const struct argument *argument = argument_named(inputs, name);
    return argument->element_bytes || argument->is_number ? argument
                                                          : argument_named(inputs, other_name);
}

static double reach_of(const struct argument *side) {
    return side->is_number && side->number >= 0 ? side->number : (double)INFINITY;
}

static struct mask mask_of(const struct call *call) {
    enum { CAUSAL_FROM_BOTTOM_RIGHT = 2 };
    const struct arguments *inputs = call->inputs;
    const double causal = either(inputs, "is_causal", "custom_mask_type")->number;
    const double window = argument_named(inputs, "window_size")->number;
    return (struct mask){
        .before = window > 0 ? window - 1 : reach_of(argument_named(inputs, "window_size_left")),
        .after = causal != 0 ? 0 : reach_of(argument_named(inputs, "window_size_right")),
        .aligns_last_key = call->row->aligns_last_key || causal == CAUSAL_FROM_BOTTOM_RIGHT};
}

static double triangle(double side) {
    return side > 0 ? side * (side + 1) / 2 : 0;
}

/* The scores whose key is at most `lead` places after its query, counting both from the first. */
static double scores_up_to(double lead, double queries, double keys) {
    lead = fmax(-queries, fmin(keys, lead));
    return triangle(queries + lead) - triangle(lead) - triangle(queries + lead - keys);
}

static double share_left_by(struct mask mask, double queries, double keys) {
    const double shift = mask.aligns_last_key ? keys - queries : 0;
    const double scores = scores_up_to(shift + mask.after, queries, keys) -
                          scores_up_to(shift - mask.before - 1, queries, keys);
    return queries * keys > 0 ? fmax(0, fmin(1, scores / (queries * keys))) : 1;
}

/* Packed sequences have their lengths on the GPU, but their number and the longest are plain. They
 * are all as long as that if they add up to the total. Otherwise, sequences that attend to
 * themselves have the fewest scores when their lengths are equal. With no mask, only the keys'
 * total matters if every sequence has as many queries, and the other way round. */
static struct sequences packed(const struct call *call, double count, struct mask mask) {
    const struct arguments *inputs = call->inputs;
    const struct argument *query = &inputs->at[call->row->first];
    struct sequences mean = {.count = count,
                             .queries = argument_side(query, 3) / count,
                             .keys = argument_side(query + 1, 3) / count,
                             .heads = argument_side(query, 2)};
    const bool even_queries = mean.queries == either(inputs, "max_q", "max_seqlen_q")->number;
    const bool even_keys = mean.keys == either(inputs, "max_k", "max_seqlen_k")->number;
    const bool hides_none =
        isinf(mask.before) &&
        (isinf(mask.after) || (mask.aligns_last_key && even_queries && mean.queries == 1));
    mean.certainty = (even_queries && even_keys) || (hides_none && (even_queries || even_keys))
                         ? COUNT_IS_EXACT
                     : mean.queries == mean.keys ? COUNT_IS_AT_LEAST
                                                 : COUNT_IS_UNKNOWN;
    return mean;
}

static struct sequences sequences_of(const struct call *call, struct mask mask) {
    const struct argument *query = &call->inputs->at[call->row->first];
    const double offsets = argument_elements(either(call->inputs, "cum_seq_q", "cu_seqlens_q"));
    if (offsets > 1 &&
        (query->rank == 3 || (query->rank == 4 && query->sizes[0] == 1 && call->row->length == 3)))
        return packed(call, offsets - 1, mask);
    return (struct sequences){.count = query->sizes[0],
                              .queries = argument_side(query, call->row->length),
                              .keys = argument_side(query + 1, call->row->length),
                              .heads = argument_side(query, call->row->length == 2 ? 3 : 2),
                              .certainty = query->rank == 4 ? COUNT_IS_EXACT : COUNT_IS_UNKNOWN};
}

/* A KV cache is used as far as a tensor on the GPU says. */
static bool uses_part_of_cache(const struct arguments *inputs) {
    return either(inputs, "seqused_k", "seqlen_k")->element_bytes ||
           argument_named(inputs, "block_table")->element_bytes;
}

/* The backward pass has five matmuls to the forward's two, since it makes the scores again. */
void count_attention(const struct call *call, struct operation *operation) {
    const struct argument *query = &call->inputs->at[call->row->first];
    const struct mask mask = mask_of(call);
    const struct sequences sequences = sequences_of(call, mask);
    const double key_side = argument_side(query, 1);
    const double value_side = argument_side(query + 2, 1);
    operation->kind = OPERATION_ATTENTION;
    if (uses_part_of_cache(call->inputs)) {
        operation->bytes_certainty = COUNT_IS_UNKNOWN;
    } else if (sequences.certainty != COUNT_IS_UNKNOWN) {
        operation->flops_certainty = sequences.certainty;
        operation->flops =
            2 * sequences.count * sequences.heads * sequences.queries * sequences.keys *
            (call->row->is_backward ? 3 * key_side + 2 * value_side : key_side + value_side);
        operation->done_share = share_left_by(mask, sequences.queries, sequences.keys);
    }
}
