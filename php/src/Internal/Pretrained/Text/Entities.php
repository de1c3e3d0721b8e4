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
 * @mago-expect lint:cyclomatic-complexity Each strategy and each prefix is a branch.
 */
final class Entities
{
    public const OUTSIDE = 'O';

    /** transformers' ways to tag a word from its tokens. With `simple`, each token is tagged on its own. */
    public const STRATEGIES = ['simple', 'first', 'average', 'max'];

    /** An entity's array and its text, in PHP's memory. */
    private const BYTES_EACH = 1024;

    /**
     * @param list<string> $texts
     * @param list<TokenizedText> $tokenized
     * @param Tensor $probabilities of shape [the tokens of all texts, tags]
     * @param list<string> $tags
     * @return list<list<Entity>> for each text
     */
    public static function find(
        array $texts,
        array $tokenized,
        Tensor $probabilities,
        array $tags,
        string $strategy,
    ): array {
        if ($strategy === 'average') {
            $words = Tensor::from(array_merge(...array_column($tokenized, 'startsWord')))->cumsum(0)->sub(1);
            $sums = Tensor::zerosLike($probabilities)->indexAdd(0, $words, $probabilities)->indexSelect(0, $words);
            $probabilities = $sums->div($sums->sum(1, true));
        }
        /** @var array{list<float>, list<int>} $best */
        $best = [$probabilities->amax(1)->toArray(), $probabilities->argmax(1)->toArray()];
        [$entities, $done] = [[], 0];
        foreach ($tokenized as $at => $tokens) {
            $count = count($tokens->ids);
            $names = array_map(static fn(int $tag): string => $tags[$tag], array_slice($best[1], $done, $count));
            $units = self::units($tokens, $names, array_slice($best[0], $done, $count), $strategy);
            [$entities[], $done] = [self::join($texts[$at], $units), $done + $count];
        }
        return $entities;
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
     * @param list<string> $tags each token's likeliest
     * @param list<float> $scores their probabilities
     * @return Generator<int, array{string, int, int, float}> the tag, start, end and score of each token or word
     */
    private static function units(TokenizedText $tokens, array $tags, array $scores, string $strategy): Generator
    {
        for ($first = 0; $first < count($tags); $first = $next) {
            $chosen = $first;
            for ($next = $first + 1; $strategy !== 'simple' && ($tokens->startsWord[$next] ?? 1) === 0; $next++) {
                $chosen = $strategy === 'max' && $scores[$next] > $scores[$chosen] ? $next : $chosen;
            }
            yield [$tags[$chosen], $tokens->starts[$first], $tokens->ends[$next - 1], $scores[$chosen]];
        }
    }

    /**
     * @param iterable<array{string, int, int, float}> $units
     * @return Generator<int, array{string, int, int, list<float>}> the type, start, end and scores of each entity
     */
    private static function groups(iterable $units): Generator
    {
        [$group, $scores, $isOpen] = [null, [], false];
        foreach ($units as [$tag, $start, $end, $score]) {
            [$prefix, $type] = preg_match('/^[BIELSU]-./s', $tag) === 1 ? [$tag[0], substr($tag, 2)] : ['I', $tag];
            $continues = $isOpen && str_contains('IEL', $prefix);
            if ($group !== null && $group[0] === $type && ($continues || $start < $group[2])) {
                $group = [$type, $group[1], max($group[2], $end)];
                $scores[] = $score;
            } else {
                yield from $group === null ? [] : [[$group[0], $group[1], $group[2], $scores]];
                [$group, $scores] = [$tag === self::OUTSIDE ? null : [$type, $start, $end], [$score]];
            }
            $isOpen = str_contains('BI', $prefix);
        }
        yield from $group === null ? [] : [[$group[0], $group[1], $group[2], $scores]];
    }
}
