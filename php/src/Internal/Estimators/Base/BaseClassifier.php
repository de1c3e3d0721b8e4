<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Base;

use Override;
use Talario\Classifier;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Metrics\Accuracy;
use Talario\Tensor;

/**
 * An estimator whose model gives a score for each class, in a tensor of shape [rows, classes].
 *
 * @internal
 * @template M of Model
 * @extends BaseEstimator<M, LabelEncoder>
 */
abstract class BaseClassifier extends BaseEstimator implements Classifier
{
    #[Override]
    public function classes(): array
    {
        return $this->fitted()->target->classes;
    }

    #[Override]
    public function predict(Dataset|Tensor|iterable $samples): array
    {
        $fit = $this->fitted();
        return $fit->predict($samples, fn(Tensor $scores): array => $fit->target->decode($this->decide($scores)));
    }

    #[Override]
    public function predictProba(Dataset|Tensor|iterable $samples): array
    {
        $names = $this->fitted()->target->names;
        return $this->fitted()->predict($samples, function (Tensor $scores) use ($names): array {
            /** @var list<list<float>> $rows */
            $rows = $this->probabilities($scores)->toArray();
            return array_map(static fn(array $row): array => array_combine($names, $row), $rows);
        });
    }

    /** The accuracy. A label that is none of the classes counts as a miss. */
    #[Override]
    public function score(Dataset $data): float
    {
        $fit = $this->fitted();
        /** @var Tensor $scores */
        $scores = $fit->outputs($fit->conform($this->expectRows($data)));
        $data = $fit->schema->conformLabel($data);
        $actual = $fit->target->encode($data, unknown: count($fit->target));
        if ($actual->amin()->item() === count($fit->target)) {
            self::expectRareClass(LabelEncoder::sorted($data->distinct((string) $data->label())), $fit->target);
        }
        return Accuracy::of($actual, $this->decide($scores));
    }

    /**
     * The model's own scores, or its probabilities, as a tensor of shape [rows, classes].
     *
     * @internal
     */
    public function responses(Dataset $rows, bool $asProbabilities): Tensor
    {
        /** @var Tensor $scores */
        $scores = $this->fitted()->outputs($this->fitted()->conform($rows));
        return $asProbabilities ? $this->probabilities($scores) : $scores;
    }

    /** Each row's class number. */
    protected function decide(Tensor $scores): Tensor
    {
        return $scores->argmax(1);
    }

    /** By default the scores are logits. */
    protected function probabilities(Tensor $scores): Tensor
    {
        return $scores->softmax(1);
    }

    /** @param ?LabelEncoder $known */
    #[Override]
    protected function target(Dataset $data, mixed $known): LabelEncoder
    {
        return LabelEncoder::fit($data, $known);
    }

    #[Override]
    protected function savedTarget(Saved $saved): LabelEncoder
    {
        $encoder = LabelEncoder::sorted($saved->like('classes', []));
        return count($encoder) > 0 ? $encoder : throw new ArgumentException('classes must not be empty');
    }

    /**
     * Refuses a test set in which no label is a class, since a score of 0 would hide that they are written another way.
     * One new label may just be a rare class, as in leave-one-out validation, unless it is a number among words.
     */
    private static function expectRareClass(LabelEncoder $labels, LabelEncoder $known): void
    {
        if (count($labels) > 1 || is_numeric($labels->classes[0]) !== is_numeric($known->classes[0])) {
            throw new ArgumentException(
                "score: none of the labels {$labels} is among the classes {$known}; write them as the training set did",
            );
        }
    }
}
