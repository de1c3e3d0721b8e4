<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained\Text;

use Closure;
use Talario\Engine;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Memory;
use Talario\Tensor;

/**
 * The special tokens around a text or a pair of texts, such as `[CLS] first [SEP] second [SEP]`.
 *
 * @internal
 * @phpstan-type Row array{0: list<int>, 1?: list<int>}
 */
final class TokenTemplate
{
    /** The ids that stand for the texts. */
    private const FIRST = -1;
    private const SECOND = -2;

    /** A batch is two lists of each row in PHP's memory, and a list may have twice the room that it needs. */
    private const BYTES_PER_TOKEN = 64;

    /** How many special tokens it has. */
    public readonly int $size;

    /**
     * @param list<int> $ids
     * @param ?list<int> $segments the token type of each, if the model takes them
     */
    public function __construct(
        private readonly array $ids,
        private readonly ?array $segments,
    ) {
        $this->size = count(array_diff($ids, [self::FIRST, self::SECOND]));
    }

    /** The place at which the first text starts. */
    public function firstAt(): int
    {
        return (int) array_search(self::FIRST, $this->ids, true);
    }

    /** The place at which the second text starts, after a first one of this many tokens. */
    public function secondAt(int $firstLength): int
    {
        return (int) array_search(self::SECOND, $this->ids, true) - 1 + $firstLength;
    }

    /** @param non-empty-list<Row> $rows the ids of each row's one or two texts */
    public function batch(array $rows): Tokens
    {
        $longest = max(array_map(static fn(array $row): int => count($row, COUNT_RECURSIVE), $rows));
        Memory::expect(self::BYTES_PER_TOKEN * count($rows) * ($longest + $this->size), 'a batch of tokens');
        [$ids, $segments] = [[], []];
        $types = static fn(array $text, int $type): array => array_fill(0, count($text), $type);
        foreach ($rows as $row) {
            $ids[] = $this->fill($this->ids, $row, static fn(array $text): array => $text);
            $segments[] = $this->fill($this->segments ?? [], $row, $types);
        }
        $lengths = array_map(count(...), $ids);
        $matrix = static fn(array $lists, int $padding): Tensor => Tensor::from(array_map(
            static fn(array $list): array => array_pad($list, max($lengths), $padding),
            $lists,
        ));
        $padding = (count($lengths) * max($lengths)) - array_sum($lengths);
        return new Tokens($matrix($ids, -1), $this->segments === null ? null : $matrix($segments, 0), $padding);
    }

    /**
     * Runs a model over rows in batches of similar length, to save padding.
     *
     * @param list<Row> $rows
     * @param Closure(Tokens): Tensor $run gives a result for each row of a batch
     * @return list<Tensor> each row's result, in the order of the rows
     */
    public function inBatches(array $rows, int $batchSize, Closure $run): array
    {
        Check::atLeast('a batch', 1, ['batchSize' => $batchSize]);
        // The longest come first, so that a lack of memory shows at once.
        uasort($rows, static fn(array $a, array $b): int => count($b, COUNT_RECURSIVE) <=> count($a, COUNT_RECURSIVE));
        $results = [];
        foreach (array_chunk($rows, max(1, $batchSize), preserve_keys: true) as $batch) {
            /** @var non-empty-array<int, Row> $batch */
            $output = Engine::noGrad(fn(): Tensor => $run($this->batch(array_values($batch))));
            $results += array_combine(array_keys($batch), $output->unbind());
        }
        ksort($results);
        return array_values($results);
    }

    /**
     * @param list<int> $values one for each entry of the template
     * @param Row $row
     * @param Closure(list<int>, int): list<int> $expand gives the values for a text, from its ids and its entry's value
     * @return list<int>
     */
    private function fill(array $values, array $row, Closure $expand): array
    {
        $filled = [];
        foreach ($values as $at => $value) {
            $id = $this->ids[$at];
            array_push($filled, ...$id < 0 ? $expand($row[-1 - $id] ?? [], $value) : [$value]);
        }
        return $filled;
    }
}
