<?php

declare(strict_types=1);

namespace Talario\NN;

use Talario\Exception\ArgumentException;
use Talario\Exception\NonFiniteException;
use Talario\Internal\Native;
use Talario\Internal\Support\TensorList;
use Talario\Tensor;

/** Gradient clipping, for between `backward()` and the optimizer's `step()`. */
final class Utils
{
    /**
     * Scales the gradients so that their norm, taken as one vector, is at most `$maxNorm`. Returns that norm as it was.
     *
     * @param iterable<Tensor> $parameters
     * @param float $normType the order of the norm, which may be `INF`
     * @param bool $errorIfNonfinite whether to throw for a norm that is not finite. The check waits for the device.
     */
    public static function clipGradNorm_(
        iterable $parameters,
        float $maxNorm,
        float $normType = 2.0,
        bool $errorIfNonfinite = false,
    ): Tensor {
        $gradients = self::gradients('clipGradNorm_', $parameters, 'maxNorm', $maxNorm);
        if (is_nan($normType)) {
            throw new ArgumentException('clipGradNorm_: normType must be a number, not NAN');
        }
        if ($gradients === []) {
            return Tensor::zeros([]);
        }
        $device = $gradients[0]->device();
        $norms = array_map(static fn(Tensor $each): Tensor => $each->norm($normType)->to($device), $gradients);
        $total = Tensor::stack($norms)->norm($normType);
        if ($errorIfNonfinite && !is_finite((float) $total->item())) {
            $shown = var_export($total->item(), true);
            throw new NonFiniteException(
                "clipGradNorm_: the norm of the gradients is {$shown}, so they cannot be scaled",
            );
        }
        // It scales even by 1, since reading the norm first would wait for the device.
        $scale = $total->add(1e-6)->reciprocal()->mul($maxNorm)->clamp(max: 1.0);
        foreach ($gradients as $gradient) {
            $gradient->mul_($scale->to($gradient->device()));
        }
        return $total;
    }

    /**
     * Limits each element of the gradients to between `-$clipValue` and `$clipValue`.
     *
     * @param iterable<Tensor> $parameters
     */
    public static function clipGradValue_(iterable $parameters, float $clipValue): void
    {
        foreach (self::gradients('clipGradValue_', $parameters, 'clipValue', $clipValue) as $gradient) {
            $gradient->clamp_(-$clipValue, $clipValue);
        }
    }

    /**
     * @param iterable<mixed> $parameters
     * @return list<Tensor>
     */
    private static function gradients(string $owner, iterable $parameters, string $name, float $limit): array
    {
        if (is_nan($limit) || $limit < 0) {
            throw new ArgumentException("{$owner}: {$name} must be 0 or more, not " . var_export($limit, true));
        }
        $stored = static fn(Tensor $parameter): ?Tensor => Native::sparseGrad($parameter)[1] ?? $parameter->grad();
        $gradients = array_filter(array_map($stored, TensorList::tensors($owner, $parameters)));
        return array_values(array_filter($gradients, static fn(Tensor $gradient): bool => $gradient->numel() > 0));
    }
}
