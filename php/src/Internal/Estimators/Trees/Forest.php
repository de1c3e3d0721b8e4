<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Trees;

use Talario\Estimators\RandomForestClassifier;
use Talario\Estimators\RandomForestRegressor;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\Splitter;
use Talario\Internal\Estimators\Base\Seeded;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Constructor;
use Talario\Internal\Support\Show;
use Talario\Internal\Trees;

/**
 * Checks and applies the settings of the two random forests.
 *
 * @internal
 */
final class Forest
{
    public function __construct(
        private readonly RandomForestClassifier|RandomForestRegressor $settings,
    ) {
        $owner = Show::className($settings);
        Check::between($owner, 1, Check::MAX_SIZE, ['nEstimators' => $settings->nEstimators]);
        Check::atLeast($owner, 1, [
            'maxDepth' => $settings->maxDepth ?? 1,
            'minSamplesLeaf' => $settings->minSamplesLeaf,
        ]);
        Check::atLeast($owner, 2, ['minSamplesSplit' => $settings->minSamplesSplit]);
        is_string($settings->maxFeatures)
            ? Check::oneOf($owner, 'maxFeatures', $settings->maxFeatures, ['sqrt', 'log2'])
            : self::checkAmount($owner, 'maxFeatures', $settings->maxFeatures ?? 1);
        self::checkAmount($owner, 'maxSamples', $settings->maxSamples ?? 1);
        if ($settings->maxSamples !== null && !$settings->bootstrap) {
            throw new ArgumentException("{$owner}: maxSamples needs bootstrap: true");
        }
    }

    /** An int is a count, and a float is a share. */
    public static function checkAmount(string $owner, string $name, int|float $amount): void
    {
        Check::positive($owner, [$name => $amount], is_int($amount) ? null : 1);
    }

    /** How many rows such an amount is. */
    public static function rows(int|float $amount, int $all): int
    {
        return is_int($amount) ? $amount : max(1, (int) round($amount * $all));
    }

    public function fit(TrainingSet $set): TreeModel
    {
        $maxSamples = $this->settings->maxSamples;
        return new TreeModel(Trees::forest(TreeModel::samples($set->data), [
            ...Constructor::argumentsOf($this->settings),
            ...$set->options,
            'maxSamples' => $maxSamples === null ? null : self::rows($maxSamples, count($set->data)),
            'seed' => Seeded::run($this->settings->randomState, Splitter::randomSeed(...)),
        ]));
    }
}
