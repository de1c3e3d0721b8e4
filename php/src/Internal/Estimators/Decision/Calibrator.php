<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Decision;

use Talario\Exception\ArgumentException;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Internal\Scores;
use Talario\Tensor;

/**
 * Maps a classifier's scores to probabilities: each class against the rest, or only the second of two.
 *
 * @internal
 */
final class Calibrator
{
    /**
     * @param list<array{list<float>, list<float>}> $maps for each column of scores: the points of an isotonic
     *     regression, or the slope and the intercept of a sigmoid
     */
    private function __construct(
        private readonly string $method,
        private readonly array $maps,
    ) {}

    /** @param Tensor $labels each row's class number */
    public static function fit(string $method, Tensor $scores, Tensor $labels): self
    {
        [$columns, $maps] = [$scores->unbind(1), []];
        foreach ($columns as $class => $column) {
            $actual = $labels->eq(count($columns) === 1 ? 1 : $class);
            /** @var array{list<float>, list<float>} $map */
            $map = $method === 'sigmoid'
                ? array_chunk(Scores::sigmoid($actual, $column), 1)
                : Scores::isotonic($actual, $column);
            $maps[] = $map;
        }
        return new self($method, $maps);
    }

    /** @param list<Saved> $saved */
    public static function fromSaved(string $method, array $saved, int $classes): self
    {
        $maps = array_map(static fn(Saved $map): array => [$map->floats('0'), $map->floats('1')], $saved);
        $sizes = array_map(count(...), array_column($maps, 0));
        $areWhole = !in_array(0, $sizes, true) && $sizes === array_map(count(...), array_column($maps, 1));
        return $areWhole && count($maps) === ($classes === 2 ? 1 : $classes)
            ? new self($method, $maps)
            : throw new ArgumentException('maps must be one for each class');
    }

    /** @return list<array{list<float>, list<float>}> */
    public function toSaved(): array
    {
        return $this->maps;
    }

    /** Of shape [rows, classes]. */
    public function probabilities(Tensor $scores): Tensor
    {
        $chances = Tensor::stack(array_map($this->map(...), $scores->unbind(1), $this->maps), 1);
        if (count($this->maps) === 1) {
            return Tensor::cat([$chances->neg()->add(1), $chances], 1);
        }
        $totals = $chances->sum(1, keepdim: true);
        return $chances->div($totals)->where($totals->gt(0), 1 / count($this->maps));
    }

    /** @param array{list<float>, list<float>} $map */
    private function map(Tensor $scores, array $map): Tensor
    {
        return $this->method === 'sigmoid'
            ? $scores->mul($map[0][0])->add($map[1][0])->sigmoid()
            : Scores::interpolate($map[0], $map[1], $scores)->to($scores->device());
    }
}
