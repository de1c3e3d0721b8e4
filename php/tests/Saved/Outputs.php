<?php

declare(strict_types=1);

namespace Talario\Tests\Saved;

use Talario\NN\Module;
use Talario\Tensor;

/** Runs a layer on inputs that JSON can hold. */
final class Outputs
{
    /** Every number that the layer returns, in one list. */
    public static function of(Module $layer, array $inputs): array
    {
        return self::numbers($layer(...array_map(Tensor::from(...), $inputs)));
    }

    private static function numbers(Tensor|array|null $output): array
    {
        return (
            $output instanceof Tensor
                ? $output->detach()->float()->reshape([-1])->toArray()
                : array_merge(...array_map(self::numbers(...), $output ?? []))
        );
    }
}
