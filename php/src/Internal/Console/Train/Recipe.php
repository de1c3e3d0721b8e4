<?php

declare(strict_types=1);

namespace Talario\Internal\Console\Train;

use Talario\Classifier;
use Talario\Dataset;
use Talario\Estimator;
use Talario\Estimators\FixedThresholdClassifier;
use Talario\Estimators\HistGradientBoostingClassifier;
use Talario\Estimators\HistGradientBoostingRegressor;
use Talario\Estimators\KNeighborsClassifier;
use Talario\Estimators\KNeighborsRegressor;
use Talario\Estimators\LogisticRegression;
use Talario\Estimators\MLPClassifier;
use Talario\Estimators\MLPRegressor;
use Talario\Estimators\Ridge;
use Talario\Estimators\TunedThresholdClassifier;
use Talario\Exception\ArgumentException;
use Talario\Internal\Console\Flags;
use Talario\Internal\Console\Format;
use Talario\Internal\Data\Splitter;
use Talario\Internal\Estimators\Base\Seeded;
use Talario\Internal\Estimators\Decision\BaseThresholdClassifier;
use Talario\Internal\Splits;
use Talario\Internal\Support\Show;
use Talario\Pipeline;
use Talario\Transformer;

/**
 * The pipeline that `train` fits: its estimator, the preprocessing that this needs, and a threshold for a rare class.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each estimator is a classifier or a regressor.
 */
final class Recipe
{
    public const ESTIMATORS = ['trees', 'linear', 'mlp', 'neighbors'];

    /** A threshold is tuned for a class in under 10% of the rows, and for a rare one whose recall is under 0.2. */
    private const VERY_RARE = 0.2;
    private const POOR_RECALL = 0.2;
    private const FOLDS = 3;

    /** Fewer rows of the rare class, or fewer groups or times, cannot settle a threshold. */
    private const FEWEST_TO_TUNE = 15;

    /** Below this many rows, a linear model may do better; and it replaces the trees if it leads by this much. */
    private const FEW_ROWS = 1000;
    private const CLEAR_LEAD = 0.1;

    private readonly ?string $kind;
    private readonly int $seed;
    private readonly ?int $maxFeatures;
    private readonly ?float $threshold;

    public function __construct(Flags $flags)
    {
        $this->kind = $flags->choice('estimator', self::ESTIMATORS);
        [$this->seed, $this->maxFeatures] = [(int) $flags->integer('seed'), $flags->integer('max-features')];
        $this->threshold = $flags->text('threshold') === null ? null : $flags->share('threshold');
    }

    /** @param ?ClassShares $classes of all the rows, or null for a regression */
    public function fit(Preprocessing $preprocessing, Dataset $train, ?ClassShares $classes): Pipeline
    {
        $kind = $this->kind ?? $this->choose($preprocessing, $train, $classes !== null);

        $steps = $preprocessing->transformers($this->maxFeatures, $kind === 'trees');
        $rounds = $kind === 'trees' ? $this->rounds($steps, $train, $classes !== null) : [];
        $estimator = $this->estimator($kind, $classes !== null, count($train), $rounds);
        return (new Pipeline($steps, $this->withThreshold(new Pipeline($steps, $estimator), $train, $classes)))->fit(
            $train,
        );
    }

    /** @return list<list<string>> */
    public static function report(Pipeline $model): array
    {
        $last = $model->estimator();
        $threshold = match (true) {
            $last instanceof TunedThresholdClassifier => sprintf(
                '%.3h for %s, tuned for F1 (see --threshold)',
                $last->bestThreshold(),
                Format::brief($last->posLabel),
            ),
            $last instanceof FixedThresholdClassifier => sprintf(
                '%h for %s',
                $last->threshold,
                Format::brief($last->posLabel),
            ),
            default => null,
        };
        return [
            ...($last instanceof Classifier ? [['classes', Format::list($last->classes())]] : []),
            ['estimator', Show::className($last instanceof BaseThresholdClassifier ? $last->estimator : $last)],
            ...($threshold === null ? [] : [['threshold', $threshold]]),
        ];
    }

    /**
     * Trees are best on tables, and a linear model on text. Trees also cannot follow a trend, and need rows. Where one of
     * these may matter, a part of the training rows decides.
     */
    private function choose(Preprocessing $preprocessing, Dataset $train, bool $classifies): string
    {
        [$text, $rows] = [$preprocessing->shareOfText(), $train->source()->count()];
        if ($text === 1.0 || $text === 0.0 && $rows >= self::FEW_ROWS && $train->splitKeys()?->time() === null) {
            return $text === 1.0 ? 'linear' : 'trees';
        }
        [$rest, $heldOut] = $this->validation($train, $classifies);
        if (count($heldOut) < self::FEWEST_TO_TUNE) {
            return $text > 0 ? 'linear' : 'trees';
        }
        $score = fn(string $kind): float => (new Pipeline(
            $preprocessing->transformers($this->maxFeatures, $kind === 'trees'),
            $this->estimator($kind, $classifies, count($rest)),
        ))->fit($rest)->score($heldOut);
        try {
            $linear = $score('linear');
        } catch (ArgumentException) {
            // It has not converged.
            return 'trees';
        }
        return $linear > 0 && $linear >= ($score('trees') + ($text > 0 ? 0 : self::CLEAR_LEAD)) ? 'linear' : 'trees';
    }

    /**
     * A hundred rounds overfit a small, noisy table. Early stopping finds how many suit it, and the model then gets all
     * the rows. A large table stops early by itself, and one stretch of time says too little about the next.
     *
     * @param list<Transformer> $steps
     * @return array{maxIter?: int, earlyStopping?: bool}
     */
    private function rounds(array $steps, Dataset $train, bool $classifies): array
    {
        if ($train->splitKeys()?->time() !== null) {
            return ['earlyStopping' => false];
        }
        $rows = $train->source()->count();
        if ($rows < 200 || $rows > 10_000) {
            return [];
        }
        $settings = ['maxIter' => 300, 'earlyStopping' => true, 'validationFraction' => 0.2];
        /** @var HistGradientBoostingClassifier|HistGradientBoostingRegressor $probe */
        $probe = $this->estimator('trees', $classifies, count($train), $settings);
        (new Pipeline($steps, $probe))->fit($train);
        return ['maxIter' => max(1, $probe->nIter())];
    }

    /** @param array{maxIter?: int, earlyStopping?: bool, validationFraction?: float} $settings of the trees */
    private function estimator(string $kind, bool $classifies, int $rows, array $settings = []): Estimator
    {
        // Leaves of 20 rows would leave a small table nothing to split.
        $trees = ['minSamplesLeaf' => max(1, min(20, intdiv($rows, 20))), 'randomState' => $this->seed] + $settings;
        return match ($kind) {
            'trees' => $classifies
                ? new HistGradientBoostingClassifier(...$trees)
                : new HistGradientBoostingRegressor(...$trees),
            'mlp' => $classifies
                ? new MLPClassifier(randomState: $this->seed)
                : new MLPRegressor(randomState: $this->seed),
            'neighbors' => $classifies ? new KNeighborsClassifier() : new KNeighborsRegressor(),
            default => $classifies ? new LogisticRegression() : new Ridge(),
        };
    }

    private function withThreshold(Pipeline $plain, Dataset $train, ?ClassShares $classes): Estimator
    {
        $estimator = $plain->estimator();
        if (!$estimator instanceof Classifier || $classes === null || count($classes->shares) !== 2) {
            return $this->threshold === null
                ? $estimator
                : throw new ArgumentException('--threshold is for a label of two classes');
        }
        $rare = (int) array_key_first($classes->shares);
        $posLabel = $classes->encoder->classes[$rare];
        $evidence = min(
            $classes->shares[$rare] * count($train),
            (new Splitter(count($train), $train->splitKeys(), null, null))->mostFolds(),
        );
        return match (true) {
            $this->threshold === 0.5 => $estimator,
            $this->threshold !== null => new FixedThresholdClassifier($estimator, $this->threshold, $posLabel),
            $classes->below(ClassShares::RARE) === [] || $evidence < self::FEWEST_TO_TUNE => $estimator,
            $classes->below(self::VERY_RARE) === [] && $this->recall($plain, $train, $classes) >= self::POOR_RECALL
                => $estimator,
            default => new TunedThresholdClassifier(
                $estimator,
                'f1',
                cv: self::FOLDS,
                randomState: $this->seed,
                posLabel: $posLabel,
            ),
        };
    }

    /** Of the rarest class, on some of the training rows that are held out. */
    private function recall(Pipeline $plain, Dataset $train, ClassShares $classes): float
    {
        [$rest, $heldOut] = $this->validation($train, true);
        $rare = $classes->encoder->classes[(int) array_key_first($classes->shares)];
        $members = $heldOut->filter((string) $train->label(), '==', $rare);
        return count($members) === 0 ? 0.0 : (clone $plain)->fit($rest)->score($members);
    }

    /** @return array{Dataset, Dataset} */
    private function validation(Dataset $train, bool $classifies): array
    {
        $classes = $classifies ? Splits::numbers($train->source()->labelFrame()) : null;
        [$rest, $heldOut] = Seeded::run($this->seed, static fn(): array => Splitter::validation(
            $train,
            1 / self::FOLDS,
            $classes,
        ));
        return [$train->take($rest), $train->take($heldOut)];
    }
}
