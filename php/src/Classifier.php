<?php

declare(strict_types=1);

namespace Talario;

/** An estimator that predicts one of the labels that it was fitted on, with the type and spelling that they had. */
interface Classifier extends Estimator
{
    /** @return list<bool|int|float|string> in order */
    public function classes(): array;

    /**
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @return list<array<array-key, float>> for each row, the probability of each class, keyed by it as text
     */
    public function predictProba(Dataset|Tensor|iterable $samples): array;
}
