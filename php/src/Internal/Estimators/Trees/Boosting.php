<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Trees;

use Talario\Estimators\HistGradientBoostingClassifier;
use Talario\Estimators\HistGradientBoostingRegressor;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\Splitter;
use Talario\Internal\Estimators\Base\Seeded;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Constructor;
use Talario\Internal\Support\Show;
use Talario\Internal\Trees;

/**
 * Checks and applies the settings of the two boosting estimators.
 *
 * @internal
 */
final class Boosting
{
    /** With `earlyStopping: 'auto'`, rows are held out if there are more than this. */
    private const MANY_ROWS = 10_000;

    private readonly string $owner;

    public function __construct(
        private readonly HistGradientBoostingClassifier|HistGradientBoostingRegressor $settings,
    ) {
        $owner = Show::className($settings);
        $this->owner = $owner;
        Check::atLeast($owner, 0, ['l2Regularization' => $settings->l2Regularization, 'tol' => $settings->tol]);
        Check::atLeast($owner, 1, [
            'maxIter' => $settings->maxIter,
            'maxDepth' => $settings->maxDepth ?? 1,
            'minSamplesLeaf' => $settings->minSamplesLeaf,
            'nIterNoChange' => $settings->nIterNoChange,
        ]);
        Check::atLeast($owner, 2, ['maxLeafNodes' => $settings->maxLeafNodes ?? 2]);
        Check::between($owner, 2, 255, ['maxBins' => $settings->maxBins]);
        Check::positive($owner, ['learningRate' => $settings->learningRate]);
        Check::positive($owner, ['maxFeatures' => $settings->maxFeatures], most: 1);
        Check::between($owner, 0, 1, ['validationFraction' => $settings->validationFraction]);
        Check::names($owner, 'categoricalFeatures', $settings->categoricalFeatures);
        if (is_string($settings->earlyStopping)) {
            Check::oneOf($owner, 'earlyStopping', $settings->earlyStopping, ['auto']);
        }
        foreach ($settings->monotonicCst as $column => $direction) {
            if (!in_array($direction, [-1, 0, 1], true)) {
                throw new ArgumentException(
                    "{$owner}: monotonicCst['{$column}'] must be 1, -1 or 0, not " . Show::value($direction),
                );
            }
        }
    }

    public function fit(TrainingSet $set): TreeModel
    {
        return Seeded::run($this->settings->randomState, function () use ($set): TreeModel {
            [$settings, $data] = [$this->settings, $set->data];
            $categorical = $set->positions($settings->categoricalFeatures, "{$this->owner}: categoricalFeatures");
            $stops = $settings->earlyStopping === 'auto' ? count($data) > self::MANY_ROWS : $settings->earlyStopping;
            [$rows, $heldOut] = $stops === true
                ? Splitter::validation($data, $settings->validationFraction, $set->classes)
                : [null, null];
            $samples = $categorical === [] ? TreeModel::samples($data) : TreeModel::table($data);
            $options = [
                ...Constructor::argumentsOf($settings),
                ...$set->options,
                'categorical' => $categorical,
                'directions' => $this->directions($set),
                'seed' => Splitter::randomSeed(),
            ];
            $model = new TreeModel(Trees::boost($samples, [...$options, 'rows' => $rows, 'heldOut' => $heldOut]));
            // The latest rows are the ones that a forecast needs most, so they only decide the number of iterations.
            return (
                count($heldOut ?? []) > 0 && $data->splitKeys()?->time() !== null
                    ? new TreeModel(Trees::boost($samples, [...$options, 'maxIter' => max(1, $model->iterations)]))
                    : $model
            );
        });
    }

    /** @return list<int> the monotonic constraint of each column, up to the last that has one */
    private function directions(TrainingSet $set): array
    {
        $constraints = $this->settings->monotonicCst;
        $positions = $set->positions(array_keys($constraints), "{$this->owner}: monotonicCst");
        $unconstrained = array_fill_keys(range(0, max([0, ...$positions])), 0);
        return array_values(array_replace($unconstrained, array_combine($positions, $constraints)));
    }
}
