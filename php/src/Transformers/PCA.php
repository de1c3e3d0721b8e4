<?php

declare(strict_types=1);

namespace Talario\Transformers;

use Override;
use Talario\Internal\Encodings;
use Talario\Internal\Frames;
use Talario\Internal\Handle;
use Talario\Internal\Statistics;
use Talario\Internal\Support\Check;
use Talario\Internal\Transformers\ColumnTransformer;

/**
 * Principal component analysis. Replaces columns of numbers by their components, `pca0`, `pca1` and so on.
 *
 * @extends ColumnTransformer<array{columns: list<int|string>, means: list<float>, variances: list<float>, axes: list<list<float>>, scales?: list<float>}>
 */
final class PCA extends ColumnTransformer
{
    /**
     * @param int|float|null $nComponents how many axes to keep, or as a float, what share of the variance
     * @param string|list<int|string>|null $columns
     * @param bool $whiten whether to give each new column a variance of 1
     */
    public function __construct(
        public readonly int|float|null $nComponents = null,
        string|array|null $columns = null,
        public readonly bool $whiten = false,
    ) {
        parent::__construct($columns);
        [$least, $most] = is_float($nComponents) ? [0, 1] : [1, Check::MAX_SIZE];
        Check::between('PCA', $least, $most, ['nComponents' => $nComponents ?? 1]);
    }

    /** @return list<list<float>> each axis, as a vector of length 1 */
    public function components(): array
    {
        return $this->learned()['axes'];
    }

    /** @return list<float> each axis's share of all the variance */
    public function explainedVarianceRatio(): array
    {
        ['variances' => $variances, 'axes' => $axes] = $this->learned();
        $total = max(array_sum($variances), PHP_FLOAT_MIN);
        return array_map(static fn(float $own): float => $own / $total, array_slice($variances, 0, count($axes)));
    }

    /** @internal */
    #[Override]
    public function origins(): null
    {
        return null;
    }

    #[Override]
    protected function defaultTypes(): array
    {
        return [...self::NUMBERS, 'bool', 'sparse'];
    }

    #[Override]
    protected function learn(Handle $frame, array $types): array
    {
        $columns = array_keys($types);
        $found = Statistics::principalComponents(Frames::select($frame, $columns), $this->nComponents);
        // An axis without variance is not whitened, since that would magnify its rounding errors.
        $scale = static fn(float $variance): float => $variance > 0 ? sqrt($variance) : 1.0;
        $scales = $this->whiten ? ['scales' => array_map($scale, $found['variances'])] : [];
        return ['columns' => $columns] + $found + $scales;
    }

    #[Override]
    protected function apply(Handle $frame, array $learned): Handle
    {
        [$axes, $steps] = [[], []];
        foreach ($learned['axes'] as $at => $axis) {
            // A saved model may have no scales.
            $scale = $learned['scales'][$at] ?? max(sqrt($learned['variances'][$at]), PHP_FLOAT_EPSILON);
            [$axes["pca{$at}"], $steps["pca{$at}"]] = [$axis, [0.0, $scale, 0.0]];
        }
        $frame = Encodings::project($frame, $learned['columns'], $learned['means'], $axes);
        return $this->whiten ? Encodings::rescale($frame, $steps) : $frame;
    }
}
