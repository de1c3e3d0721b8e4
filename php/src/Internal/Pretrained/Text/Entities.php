<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Generator;
use Talario\Internal\Support\Memory;
use Talario\Tensor;

/**
 * Joins tagged tokens or words into entities. A tag is `O` for no entity, or a type with an optional prefix: `B-`
 * begins an entity, `I-` continues it, `E-` or `L-` ends it, and `S-` or `U-` is a whole one.
 *
 * @internal
 * @phpstan-type Entity array{label: string, text: string, start: int, end: int, score: float}
 */
final class Entities
{
    public const OUTSIDE = 'O';

    /** transformers' ways to tag a word from its tokens. With `simple`, each token is tagged on its own. */
    public const STRATEGIES = ['simple', 'first', 'average', 'max'];

    /** An entity's array and its text, in PHP's memory. */
    private const BYTES_EACH = 1024;

    /**
     * @param Tensor $probabilities of shape [tokens, tags]
     * @param list<string> $tags
     * @return list<Entity>
     */
    public static function find(
        string $text,
        TokenizedText $tokens,
        Tensor $probabilities,
        array $tags,
        string $strategy,
    ): array {
        $firsts = array_keys($strategy === 'simple' ? $tokens->ids : array_filter($tokens->startsWord));
        $lasts = array_map(static fn(int $next): int => $next - 1, [...array_slice($firsts, 1), count($tokens->ids)]);
        if ($strategy === 'average') {
            $words = Tensor::from($tokens->startsWord)->cumsum(0)->sub(1);
            $sums = Tensor::zeros([count($firsts), count($tags)])->indexAdd(0, $words, $probabilities);
            $probabilities = $sums->div($sums->sum(1, true))->indexSelect(0, $words);
        }
        /** @var array{list<float>, list<int>} $best */
        $best = [$probabilities->amax(1)->toArray(), $probabilities->argmax(1)->toArray()];
        $units = static function () use ($firsts, $lasts, $best, $tags, $tokens, $strategy): Generator {
            foreach ($firsts as $word => $first) {
                $scores = array_slice($best[0], $first, $strategy === 'max' ? $lasts[$word] - $first + 1 : 1);
                $chosen = $first + (int) array_search(max([0.0, ...$scores]), $scores, true);
                yield [
                    $tags[$best[1][$chosen]],
                    $tokens->starts[$first],
                    $tokens->ends[$lasts[$word]],
                    $best[0][$chosen],
                ];
            }
        };
        return self::join($text, $units());
    }

    /**
     * @param iterable<array{string, int, int, float}> $units the tag, start, end and score of each token or word
     * @return list<Entity> each with the mean score of its units
     */
    public static function join(string $text, iterable $units): array
    {
        [$entities, $covered] = [[], 0];
        foreach (self::groups($units) as [$label, $start, $end, $scores]) {
            // The tokens of one character may disagree, and then it goes to the first entity.
            [$start, $end] = TokenizedText::trim($text, max($start, $covered), $end);
            if ($start < $end) {
                Memory::expect(self::BYTES_EACH + (2 * ($end - $start)) + (32 * count($entities)), 'the entities');
                [$part, $score, $covered] = [
                    substr($text, $start, $end - $start),
                    array_sum($scores) / count($scores),
                    $end,
                ];
                $entities[] = ['label' => $label, 'text' => $part, 'start' => $start, 'end' => $end, 'score' => $score];
            }
        }
        return $entities;
    }

    /**
     * @param iterable<array{string, int, int, float}> $units
     * @return Generator<int, array{string, int, int, non-empty-list<float>}> the type, start, end and scores of each entity
     */
    private static function groups(iterable $units): Generator
    {
        [$group, $isOpen] = [null, false];
        foreach ($units as [$tag, $start, $end, $score]) {
            [$prefix, $type] = preg_match('/^[BIELSU]-./s', $tag) === 1 ? [$tag[0], substr($tag, 2)] : ['I', $tag];
            $continues = $isOpen && str_contains('IEL', $prefix);
            if ($group !== null && $group[0] === $type && ($continues || $start < $group[2])) {
                [$group[2], $group[3][]] = [max($group[2], $end), $score];
            } else {
                yield from $group === null ? [] : [$group];
                $group = $tag === self::OUTSIDE ? null : [$type, $start, $end, [$score]];
            }
            $isOpen = str_contains('BI', $prefix);
        }
        yield from $group === null ? [] : [$group];
    }
}
