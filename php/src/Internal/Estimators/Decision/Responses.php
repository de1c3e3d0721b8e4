<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Decision;

use Talario\Classifier;
use Talario\Dataset;
use Talario\DType;
use Talario\Engine;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Estimators\Base\BaseClassifier;
use Talario\Pipeline;
use Talario\Tensor;

/**
 * What any fitted classifier says of some rows, as a tensor of shape [rows, classes] on the default device.
 *
 * @internal
 */
final class Responses
{
    public static function probabilities(Classifier $classifier, Dataset $rows): Tensor
    {
        return self::of($classifier, $rows, true);
    }

    /** Logits where the classifier has them. Two classes give one column, which is high for the second. */
    public static function scores(Classifier $classifier, Dataset $rows): Tensor
    {
        $scores = self::of($classifier, $rows, false);
        return $scores->size(1) === 2 ? $scores[':, 1:']->sub($scores[':, :1']) : $scores;
    }

    private static function of(Classifier $classifier, Dataset $rows, bool $asProbabilities): Tensor
    {
        if ($classifier instanceof Pipeline) {
            /** @var Classifier $last `BaseMetaClassifier` has checked that. */
            $last = $classifier->estimator();
            return self::of($last, $classifier->transform($rows), $asProbabilities);
        }
        if ($classifier instanceof BaseClassifier) {
            return $classifier->responses($rows, $asProbabilities)->to(Engine::defaultDevice());
        }
        $zeros = array_fill_keys(LabelEncoder::sorted($classifier->classes())->names, 0.0);
        $inOrder = static fn(array $chances): array => array_values(array_replace($zeros, $chances));
        return Tensor::from(array_map($inOrder, array_values($classifier->predictProba($rows))), DType::Float32);
    }
}
