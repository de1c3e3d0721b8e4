<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Talario\Internal\Pretrained\Config;

/**
 * A repository's biased and banned tokens. A sequence's last token gets its bias when the text ends with the others.
 *
 * @internal
 */
final class TokenBiases
{
    /** @var array<int, float> By token: the biases of single tokens, which apply at every step. */
    public array $constant = [];

    /** @var list<array{list<int>, int, float}> The longer sequences: the tokens before, the last one, and its bias. */
    private array $sequences = [];

    /** @param list<int> $endIds */
    public function __construct(Config $config, array $endIds)
    {
        foreach ($config->part('sequence_bias')->parts() as $entry) {
            $this->add($entry->ids('0'), $entry->float('1'));
        }
        $words = $config->part('bad_words_ids');
        foreach (array_map($words->ids(...), $words->keys()) as $word) {
            // As in transformers, an end token cannot be banned here.
            if (!in_array($word, array_chunk($endIds, 1), true)) {
                $this->add($word, -INF);
            }
        }
        foreach ($config->ids('suppress_tokens') as $id) {
            $this->add([$id], -INF);
        }
    }

    /**
     * @param list<int> $ids the text so far
     * @return array<int, float> by token, the biases of the longer sequences that it would complete
     */
    public function after(array $ids): array
    {
        $biases = [];
        foreach ($this->sequences as [$before, $id, $bias]) {
            if (count($before) < count($ids) && array_slice($ids, -count($before)) === $before) {
                $biases[$id] = ($biases[$id] ?? 0.0) + $bias;
            }
        }
        return $biases;
    }

    /** @param list<int> $sequence */
    private function add(array $sequence, float $bias): void
    {
        if (count($sequence) === 1) {
            $this->constant[$sequence[0]] = ($this->constant[$sequence[0]] ?? 0.0) + $bias;
        } elseif ($sequence !== []) {
            $this->sequences[] = [array_slice($sequence, 0, -1), $sequence[count($sequence) - 1], $bias];
        }
    }
}
