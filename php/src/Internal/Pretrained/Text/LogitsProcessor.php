<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Pretrained\Config;
use Talario\Tensor;

/**
 * Applies a repository's penalties, bans and forced tokens to the logits of each step, as transformers does.
 *
 * Lists of tokens are padded to a few lengths, since a new shape at every step would need a new plan.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each setting is a branch or two.
 */
final class LogitsProcessor
{
    private readonly float $penalty;
    private readonly int $ngramSize;
    private readonly int $minLength;
    private readonly int $minNewTokens;
    private readonly bool $renormalizes;
    private readonly TokenBiases $biases;

    /** The constant biases as a vector, which is made at the first step. */
    private ?Tensor $constant = null;

    /** @var list<int> */
    private readonly array $forcedFirst;

    /** @var list<int> */
    private readonly array $forcedLast;

    /** @var list<int> */
    private readonly array $suppressedFirst;

    /** @param list<int> $endIds */
    public function __construct(
        Config $config,
        private readonly array $endIds,
        private readonly int $vocabulary,
    ) {
        $this->penalty = $config->float('repetition_penalty', 1.0);
        if ($this->penalty <= 0) {
            throw $config->unsupported('repetition_penalty', 'it must be above 0');
        }
        $this->ngramSize = $config->size('no_repeat_ngram_size', 0, 0);
        $this->minNewTokens = $config->size('min_new_tokens', 0, 0);
        $this->minLength = $config->has('min_new_tokens') ? 0 : $config->size('min_length', 0, 0);
        $this->renormalizes = $config->flag('renormalize_logits');
        $this->forcedFirst = $config->ids('forced_bos_token_id');
        $this->forcedLast = $config->ids('forced_eos_token_id');
        $this->suppressedFirst = $config->ids('begin_suppress_tokens');
        $this->biases = new TokenBiases($config, $endIds);
    }

    /**
     * @param list<int> $ids the prompt and the tokens generated so far
     * @param int $generated how many of them were generated
     * @param bool $isLast whether this is the last step
     */
    public function apply(Tensor $logits, array $ids, int $generated, bool $isLast): Tensor
    {
        $logits = $this->scores($logits, $ids, $generated, $isLast);
        return $this->renormalizes ? $logits->logSoftmax(0) : $logits;
    }

    /** @param list<int> $ids */
    private function scores(Tensor $logits, array $ids, int $generated, bool $isLast): Tensor
    {
        $forced = count($ids) === 1 ? $this->forcedFirst : [];
        $forced = $isLast && $this->forcedLast !== [] ? $this->forcedLast : $forced;
        if ($forced !== []) {
            return $this->scatter($logits, array_fill_keys($forced, 1.0))->log();
        }
        if ($this->biases->constant !== []) {
            $this->constant ??= $this->scatter($logits, $this->biases->constant);
            $logits = $logits->add($this->constant);
        }
        $biases = array_fill_keys($this->banned($ids, $generated), -INF) + $this->biases->after($ids);
        $logits = $biases === [] ? $logits : $logits->add($this->scatter($logits, $biases));
        if ($this->penalty === 1.0) {
            return $logits;
        }
        $penalized = $logits->mul($this->penalty)->where($logits->lt(0), $logits->div($this->penalty));
        return $penalized->where($this->scatter($logits, array_fill_keys($ids, 1.0))->gt(0), $logits);
    }

    /**
     * @param list<int> $ids
     * @return list<int> the tokens that may not come next
     */
    private function banned(array $ids, int $generated): array
    {
        $banned = count($ids) < $this->minLength || $generated < $this->minNewTokens ? $this->endIds : [];
        // A forced first token comes before the step that `begin_suppress_tokens` applies to.
        if ($generated === (int) ($this->forcedFirst !== [] && (count($ids) - $generated) === 1)) {
            array_push($banned, ...$this->suppressedFirst);
        }
        return $this->ngramSize === 0 ? $banned : [...$banned, ...self::repeats($ids, $this->ngramSize - 1)];
    }

    /**
     * @param list<int> $ids
     * @return list<int> the tokens that followed the last `$before` ones earlier in the text
     */
    private static function repeats(array $ids, int $before): array
    {
        $banned = [];
        $ending = array_slice($ids, count($ids) - $before);
        for ($at = $before; $at < count($ids); $at++) {
            if (array_slice($ids, $at - $before, $before) === $ending) {
                $banned[] = $ids[$at];
            }
        }
        return $banned;
    }

    /**
     * A vector like the logits, with these values and zeros elsewhere. Ids outside the vocabulary are ignored.
     *
     * @param array<int, float> $values by token
     */
    private function scatter(Tensor $logits, array $values): Tensor
    {
        $values = array_filter($values, fn(int $id): bool => $id >= 0 && $id < $this->vocabulary, ARRAY_FILTER_USE_KEY);
        [$length, $device] = [1 << (int) ceil(log(max(64, count($values)), 2)), $logits->device()];
        return Tensor::zeros([$this->vocabulary], device: $device)->indexAdd(
            0,
            Tensor::from(array_pad(array_keys($values), $length, 0), device: $device),
            Tensor::from(array_pad(array_values($values), $length, 0.0), device: $device),
        );
    }
}
