<?php

declare(strict_types=1);

namespace Talario;

/** A model that can say how much each column added to a prediction. */
interface Explainable
{
    /**
     * A row's `base` and `contributions` add up to what the model computed for it. That is the prediction, or what comes
     * before a last step such as the softmax.
     *
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @param null|bool|int|float|string $class for a classifier. By default the second of two, or else the predicted one
     * @return array<array-key, array{class?: bool|int|float|string, base: float, contributions: array<array-key, float>}>
     *     under the keys of the rows
     */
    public function explain(Dataset|Tensor|iterable $samples, null|bool|int|float|string $class = null): array;
}
