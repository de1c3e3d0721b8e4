<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Base;

use Override;
use Talario\Tensor;

/**
 * Samples as one tensor.
 *
 * @internal
 */
final class DenseMatrix extends Matrix
{
    /** @param Tensor $samples of any dtype, and with any number of dimensions after the first */
    public function __construct(
        public readonly Tensor $samples,
    ) {}

    #[Override]
    public function count(): int
    {
        return count($this->samples);
    }

    #[Override]
    public function width(): int
    {
        return (int) array_product(array_slice($this->samples->shape(), 1));
    }

    #[Override]
    public function take(Tensor $rows): self
    {
        return new self($this->samples->indexSelect(0, $rows));
    }

    #[Override]
    public function times(Tensor $right): Tensor
    {
        return $this->dense()->matmul($right);
    }

    #[Override]
    public function transposeTimes(Tensor $right): Tensor
    {
        return $this->dense()->t()->matmul($right);
    }

    #[Override]
    public function squared(): self
    {
        return new self($this->dense()->square());
    }

    /** The means and standard deviations. A column of zeros and ones is only centred, so that a rare 1 is not magnified. */
    #[Override]
    public function centresAndScales(): array
    {
        $cells = $this->dense();
        [$least, $most] = [$cells->amin(0), $cells->amax(0)];
        // Cells are first mapped to the range 0 to 1, so that no sum or square overflows.
        $units = $most->div(2)->sub($least->div(2));
        $shares = $cells->div(2)->sub($least->div(2))->div($units);
        $means = $least->lerp($most, $shares->mean(0))->where($units->gt(0), $least);
        $deviations = $shares->sub($shares->mean(0))->square()->mean(0)->sqrt()->mul(2)->mul($units);
        $isIndicator = $cells->eq(0)->logicalOr($cells->eq(1))->all(0);
        $scales = $deviations->where($deviations->gt(0), $means->abs()->clampMin(1));
        return [$means, $scales->maskedFill($isIndicator, 1)];
    }

    #[Override]
    public function rescaled(?Tensor $centres, Tensor $scales): self
    {
        return new self($this->dense()->sub($centres ?? 0)->div($scales));
    }

    #[Override]
    public function dense(): Tensor
    {
        return $this->samples->reshape([$this->count(), $this->width()])->float();
    }
}
