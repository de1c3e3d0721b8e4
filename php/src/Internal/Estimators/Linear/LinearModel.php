<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Linear;

use Override;
use Talario\Dataset;
use Talario\Internal\Encodings;
use Talario\Internal\Estimators\Base\Features;
use Talario\Internal\Estimators\Base\Matrix;
use Talario\Internal\Estimators\Base\Model;
use Talario\Internal\Estimators\Base\RegressionTarget;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Internal\Frames;
use Talario\Internal\Statistics;
use Talario\Internal\Tables;
use Talario\Tensor;

/**
 * A linear function of the columns. It is computed in float64 for a table, and on the device for a float tensor.
 *
 * @internal
 */
final class LinearModel implements Model
{
    /**
     * @param list<float> $coefficients
     * @param list<float> $means of the columns. Older saved models have none for sparse rows, and compute those in
     *     float32.
     */
    public function __construct(
        public readonly array $coefficients,
        public readonly float $intercept,
        private readonly array $means,
    ) {}

    /** Least squares, with a penalty of `$alpha` on the squares of the coefficients. */
    public static function fit(Dataset $data, float $alpha, bool $hasIntercept): self
    {
        $table = Tables::join(Features::table($data), RegressionTarget::column($data)->source()->frame());
        $found = Statistics::leastSquares(
            $table,
            (string) $data->label(),
            $alpha,
            $hasIntercept,
            Features::areFloat32($data),
        );
        return new self($found['coefficients'], $found['intercept'], $found['means']);
    }

    public static function fromSaved(Saved $saved): self
    {
        return new self($saved->floats('coefficients'), $saved->like('intercept', 0.0), $saved->floats('means'));
    }

    #[Override]
    public function toSaved(): array
    {
        return ['coefficients' => $this->coefficients, 'intercept' => $this->intercept, 'means' => $this->means];
    }

    #[Override]
    public function outputs(Dataset $rows): Tensor|array
    {
        if (Features::areFloat32($rows) || $this->means === [] && Features::areSparse($rows)) {
            return $this->inFloat32(Matrix::of($rows));
        }
        $features = Features::table($rows);
        $origin = array_fill(0, count($this->coefficients), 0.0);
        $sums = Encodings::project($features, array_keys(Frames::schema($features)), $origin, [
            'sum' => $this->coefficients,
        ]);
        /** @var list<float> */
        return Tables::cells(Encodings::rescale($sums, ['sum' => [0.0, 1.0, $this->intercept]]), 'sum');
    }

    /** @return array{list<float>, list<list<float>>} each row's base, and its contributions by column */
    public function explain(Dataset $rows): array
    {
        return Contributions::of($rows, $this->coefficients, $this->intercept, $this->means);
    }

    /** The samples are centred first, so that large terms do not cancel. */
    private function inFloat32(Matrix $samples): Tensor
    {
        $centres = $this->means === [] ? null : Tensor::from($this->means);
        $intercept = $this->intercept;
        /** @var list<float> $rounded */
        $rounded = $centres?->toArray() ?? [];
        foreach ($rounded as $at => $centre) {
            $intercept += $centre * ($this->coefficients[$at] ?? NAN);
        }
        return $samples
            ->rescaled($centres, Tensor::ones([$samples->width()]))
            ->times(Tensor::from($this->coefficients)->unsqueeze(1))
            ->add($intercept);
    }
}
