<?php

declare(strict_types=1);

namespace Talario\Estimators;

use Override;
use SplFileInfo;
use Talario\Dataset;
use Talario\Estimator;
use Talario\Exception\ArgumentException;
use Talario\Explainable;
use Talario\Internal\Data\LabelEncoder;
use Talario\Internal\Data\RowKeys;
use Talario\Internal\Data\Schema;
use Talario\Internal\Estimators\Base\FittedModel;
use Talario\Internal\Estimators\Base\RegressionTarget;
use Talario\Internal\Estimators\Base\Saved;
use Talario\Internal\Estimators\Trees\FittedTrees;
use Talario\Internal\Estimators\Trees\ImportedClassifier;
use Talario\Internal\Estimators\Trees\Inspection;
use Talario\Internal\Estimators\Trees\TreeModel;
use Talario\Internal\Estimators\Trees\Underscores;
use Talario\Internal\Metrics\Accuracy;
use Talario\Internal\Support\Show;
use Talario\Internal\Trees;
use Talario\Metrics;
use Talario\Tensor;

/**
 * A model that XGBoost or LightGBM trained. One that has classes is also a `Classifier`.
 *
 * @mago-expect lint:cyclomatic-complexity The file decides whether there are classes and names.
 */
class TreeEnsemble implements Estimator, Explainable
{
    /** @use Inspection<?LabelEncoder> */
    use Inspection;

    /** @param FittedModel<TreeModel, ?LabelEncoder> $fit */
    final protected function __construct(
        private readonly FittedModel $fit,
    ) {}

    /**
     * Reads the JSON of XGBoost's `save_model()`, or the text of LightGBM's.
     *
     * @param ?iterable<bool|int|float|string> $classes the labels that 0, 1 and so on stood for in training
     * @param array<array-key, iterable<bool|int|float|string>> $categories by column, in the order of their codes, where
     *     the file does not have them
     */
    public static function load(string|SplFileInfo $path, ?iterable $classes = null, array $categories = []): self
    {
        $model = new TreeModel(Trees::import((string) $path, array_map(self::listOf(...), $categories)));
        $numbers = $model->classes > 0 ? range(0, $model->classes - 1) : [];
        /** @var list<bool|int|float|string> $labels The encoder checks that. */
        $labels = $classes === null ? $numbers : self::listOf($classes);
        if (count($labels) !== $model->classes || count(LabelEncoder::sorted($labels)) !== $model->classes) {
            throw new ArgumentException(
                "TreeEnsemble: the model has {$model->classes} classes, and they cannot be " . Show::value($labels),
            );
        }
        $types = Trees::schema($model->trees);
        $isUnnamed = array_is_list($types) && !in_array('string', $types, true);
        $schema = Schema::fromSaved([
            'schema' => $isUnnamed ? null : $types,
            'formats' => [],
            'shape' => [count($types)],
        ]);
        return self::of($schema, $labels === [] ? null : new LabelEncoder($labels), $model);
    }

    /** It always throws, since the trees are another library's. */
    #[Override]
    public function fit(Dataset $data): static
    {
        throw new ArgumentException('TreeEnsemble: it only predicts; to train, use a HistGradientBoosting estimator');
    }

    #[Override]
    public function predict(Dataset|Tensor|iterable $samples): array
    {
        return $this->ask($samples, static fn(FittedTrees $trees, Dataset|Tensor|array $rows): array => $trees->predict(
            $rows,
        ));
    }

    /**
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @return array<array-key, array<array-key, float>> under each row's key, the probabilities by class name
     */
    public function predictProba(Dataset|Tensor|iterable $samples): array
    {
        $names = $this->encoder()->names;
        return $this->ask($samples, static fn(
            FittedTrees $trees,
            Dataset|Tensor|array $rows,
        ): array => $trees->probabilities($rows, $names));
    }

    /**
     * The sum of the trees, before the objective's link.
     *
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @return array<array-key, float|array<array-key, float>> a number for each row, or one for each of many classes
     */
    public function decisionFunction(Dataset|Tensor|iterable $samples): array
    {
        $names = $this->fit->target->names ?? [];
        return $this->ask($samples, static fn(FittedTrees $trees, Dataset|Tensor|array $rows): array => $trees->margins(
            $rows,
            $names,
        ));
    }

    /** Exact TreeSHAP, of `decisionFunction()`. */
    #[Override]
    public function explain(Dataset|Tensor|iterable $samples, null|bool|int|float|string $class = null): array
    {
        return $this->ask($samples, static fn(FittedTrees $trees, Dataset|Tensor|array $rows): array => $trees->explain(
            $rows,
            $class,
        ));
    }

    /** @return list<bool|int|float|string> in the order of the model's outputs */
    public function classes(): array
    {
        return $this->encoder()->classes;
    }

    /** @return ?array<array-key, string> the columns that it needs, or null if they have no names */
    public function schema(): ?array
    {
        return $this->fit->schema->types;
    }

    #[Override]
    public function score(Dataset $data): float
    {
        $encoder = $this->fit->target;
        if ($encoder === null) {
            return Metrics::r2(RegressionTarget::column($data)->column((string) $data->label()), $this->predict($data));
        }
        return Accuracy::of(
            $encoder->encode($data),
            Tensor::from($encoder->positions(array_values($this->predict($data)))),
        );
    }

    #[Override]
    public function toSaved(): array
    {
        return ['fit' => $this->fit->toSaved()];
    }

    #[Override]
    public static function fromSaved(array $saved): static
    {
        $fit = (new Saved($saved))->part('fit');
        /** @var ?list<bool|int|float|string> $classes The encoder checks that. */
        $classes = $fit->part('target')->has('classes')
            ? array_values($fit->part('target')->like('classes', []))
            : null;
        $encoder = $classes === null ? null : new LabelEncoder($classes);
        /** @var static */
        return self::of(
            Schema::fromSaved($fit->like('columns', [])),
            $encoder,
            TreeModel::fromSaved($fit->part('model'), $encoder),
        );
    }

    #[Override]
    protected function fitted(): FittedModel
    {
        return $this->fit;
    }

    private static function of(Schema $schema, ?LabelEncoder $encoder, TreeModel $model): self
    {
        $fit = new FittedModel($schema, $encoder, $model);
        return $encoder === null ? new self($fit) : new ImportedClassifier($fit);
    }

    /** @return list<mixed> */
    private static function listOf(mixed $items): array
    {
        return is_iterable($items)
            ? iterator_to_array($items, false)
            : throw new ArgumentException('TreeEnsemble: categories must have a list for each column');
    }

    private function encoder(): LabelEncoder
    {
        return $this->fit->target ?? throw new ArgumentException('TreeEnsemble: its objective has no classes');
    }

    /**
     * Asks the model, under the names that the input has for its columns.
     *
     * @template R
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @param callable(FittedTrees<?LabelEncoder>, Dataset|Tensor|array<array-key, mixed>): array<R> $ask
     * @return array<array-key, R>
     */
    private function ask(Dataset|Tensor|iterable $samples, callable $ask): array
    {
        return RowKeys::preserve($samples, function (Dataset|Tensor|iterable $input) use ($ask): array {
            [$fit, $rows] = [
                $this->fit,
                $input instanceof Dataset || $input instanceof Tensor ? $input : iterator_to_array($input, false),
            ];
            $schema = Underscores::restore($fit->schema, $rows);
            return $ask(
                new FittedTrees($schema === $fit->schema ? $fit : new FittedModel($schema, $fit->target, $fit->model)),
                $rows,
            );
        });
    }
}
