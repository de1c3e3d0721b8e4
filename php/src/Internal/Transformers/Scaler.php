<?php

declare(strict_types=1);

namespace Talario\Internal\Transformers;

use Override;
use Talario\Dataset;
use Talario\Internal\Encodings;
use Talario\Internal\Handle;

/**
 * Maps each of some columns by `(cell - center) / scale + offset`. Missing cells stay missing.
 *
 * @internal
 * @extends ColumnTransformer<array<array-key, array{float, float, float}>>
 */
abstract class Scaler extends ColumnTransformer
{
    /** Takes scaled columns back to their own units. */
    public function inverseTransform(Dataset $data): Dataset
    {
        $steps = [];
        foreach ($this->learned() as $column => [$center, $scale, $offset]) {
            $steps[$column] = [$offset, 1 / $scale, $center];
        }
        return $data->withFrame(Encodings::rescale($this->frameOf($data), $steps));
    }

    /** @return array{float, float, float} the center, the scale and the offset. The center of an empty column is NAN. */
    abstract protected function measure(Handle $frame, string $column): array;

    /** A column that does not vary is not stretched. */
    protected static function spread(float $spread): float
    {
        return $spread >= (10 * PHP_FLOAT_EPSILON) ? $spread : 1.0;
    }

    #[Override]
    protected function usualTypes(): array
    {
        return self::NUMBERS;
    }

    #[Override]
    protected function possibleTypes(): array
    {
        return [...self::NUMBERS, 'bool'];
    }

    #[Override]
    protected function learn(Handle $frame, array $schema): array
    {
        return self::byColumn($schema, function (string $column, string $_type) use ($frame): array {
            [$center, $scale, $offset] = $this->measure($frame, $column);
            return [is_nan($center) ? 0.0 : $center, $scale, $offset];
        });
    }

    #[Override]
    protected function apply(Handle $frame, array $learned): Handle
    {
        return Encodings::rescale($frame, $learned);
    }
}
