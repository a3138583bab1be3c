// Cross-entropy on logits of [tokens, stride] that lack their bias. A bad target gives NaN.
#pragma once

#include "softmax.cuh"

namespace t2t {

constexpr int64_t IGNORED = -100;

template <class T>
struct Logits {
    int64_t tokens, stride, words;
    const T *logits, *bias;
    const int64_t* targets;

    T2T_ANYWHERE float score(int64_t token, int64_t word) const {
        return float(logits[token * stride + word]) + float(bias[word]);
    }
};

// A warp per token.
template <class T>
struct CrossEntropyForward {
    Logits<T> in;
    float* losses;
    Softmax* normalisers;

    template <class Lanes>
    T2T_ANYWHERE void operator()(int64_t token, Lanes team) const {
        const Softmax softmax = softmax_of(in, token, in.words, team);
        if (team.lane > 0) return;
        const int64_t target = in.targets[token];
        const bool valid = 0 <= target && target < in.words;
        losses[token] = valid               ? softmax.peak - in.score(token, target) + logf(softmax.total)
                        : target == IGNORED ? 0
                                            : NAN;
        normalisers[token] = {softmax.peak, valid ? softmax.total : NAN};
    }
};

// A thread takes one word through all the tokens, so the bias's gradient needs no atomics.
template <class T>
struct CrossEntropyBackward {
    Logits<T> in;
    const Softmax* normalisers;
    const float* grad_losses;
    T *grad_logits, *grad_bias;

    T2T_ANYWHERE void operator()(int64_t word, Team<THREAD>) const {
        double sum = 0;
        for (int64_t token = 0; token < in.tokens; ++token) {
            float grad = 0;
            if (word < in.words && in.targets[token] != IGNORED)
                grad = grad_losses[token] * (normalisers[token](in.score(token, word)) - (word == in.targets[token]));
            grad_logits[token * in.stride + word] = T(grad);
            sum += grad;
        }
        if (word < in.words) grad_bias[word] = T(float(sum));
    }
};

template <class T>
void cross_entropy_forward(Queue queue, int64_t tokens, int64_t stride, int64_t words, const T* logits, const T* bias,
                           const int64_t* targets, float* losses, Softmax* normalisers) {
    for_each<WARP>(queue, tokens,
                   CrossEntropyForward<T>{{tokens, stride, words, logits, bias, targets}, losses, normalisers});
}

template <class T>
void cross_entropy_backward(Queue queue, int64_t tokens, int64_t stride, int64_t words, const T* logits, const T* bias,
                            const int64_t* targets, const Softmax* normalisers, const float* grad_losses,
                            T* grad_logits, T* grad_bias) {
    for_each<THREAD>(
        queue, stride,
        CrossEntropyBackward<T>{
            {tokens, stride, words, logits, bias, targets}, normalisers, grad_losses, grad_logits, grad_bias});
}

}  // namespace t2t
