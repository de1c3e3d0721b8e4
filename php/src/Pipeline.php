<?php

declare(strict_types=1);

namespace Talario;

use Override;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Internal\Data\Extents;
use Talario\Internal\Data\RowKeys;
use Talario\Internal\Data\Schema;
use Talario\Internal\Support\TypeCheck;
use Talario\Internal\Transformers\Origins;
use Throwable;

/**
 * Transformers and then an estimator, which are fitted, used and saved as one.
 *
 * @mago-expect lint:too-many-methods It stands in for every kind of estimator.
 * @mago-expect lint:cyclomatic-complexity It may lack an estimator, a fit or split keys.
 */
final class Pipeline implements Classifier, Explainable, Incremental, Transformer
{
    private const NOT_FITTED = 'Pipeline: it is not fitted; call fit() first';

    /** @var list<Transformer> */
    private array $transformers;

    /** Null until it is fitted. */
    private ?Schema $schema = null;

    /** @var array<array-key, mixed> What `Extents` noted of the training set. */
    private array $extents = [];

    /**
     * @param array<Transformer> $transformers
     * @param ?Estimator $estimator without one, a pipeline only transforms
     */
    public function __construct(
        array $transformers,
        private ?Estimator $estimator = null,
    ) {
        $this->transformers = array_map(self::transformer(...), array_values($transformers));
        if (count(array_unique(array_map(spl_object_id(...), $this->transformers))) < count($transformers)) {
            throw new ArgumentException('Pipeline: a transformer is listed twice; each step needs its own');
        }
    }

    public function __clone(): void
    {
        $this->transformers = $this->copies();
        $this->estimator = $this->estimator === null ? null : clone $this->estimator;
    }

    /** @return list<Transformer> */
    public function transformers(): array
    {
        return $this->transformers;
    }

    public function estimator(): Estimator
    {
        return $this->estimator ?? throw new ArgumentException('Pipeline: it has no estimator, so it only transforms');
    }

    /** @return ?array<array-key, string> the columns that it needs, or null if it was fitted on plain tensors */
    public function schema(): ?array
    {
        return ($this->schema ?? throw new ArgumentException(self::NOT_FITTED))->types;
    }

    #[Override]
    public function fit(Dataset $data): static
    {
        return $this->learn($data, fn(Dataset $features): ?Estimator => $this->estimator?->fit($features));
    }

    /** Only the estimator goes on learning. The transformers keep what they learned from the first rows. */
    #[Override]
    public function partialFit(Dataset $data): static
    {
        $learn = $this->estimatorAs(Incremental::class, 'partialFit')->partialFit(...);
        $this->schema !== null ? $learn($this->transform($data)) : $this->learn($data, $learn);
        return $this;
    }

    /** @param Dataset|Tensor|iterable<mixed> $data */
    #[Override]
    public function transform(Dataset|Tensor|iterable $data): Dataset
    {
        $features = ($this->schema ?? throw new ArgumentException(self::NOT_FITTED))->conform($data);
        foreach ($this->transformers as $transformer) {
            $features = $transformer->transform($features);
        }
        return $features;
    }

    #[Override]
    public function predict(Dataset|Tensor|iterable $samples): array
    {
        return $this->answer($samples, $this->estimator()->predict(...));
    }

    #[Override]
    public function predictProba(Dataset|Tensor|iterable $samples): array
    {
        return $this->answer($samples, $this->estimatorAs(Classifier::class, 'predictProba')->predictProba(...));
    }

    /** The estimator's contributions, each added to that of the input column which its feature was made from. */
    #[Override]
    public function explain(Dataset|Tensor|iterable $samples, null|bool|int|float|string $class = null): array
    {
        $estimator = $this->estimatorAs(Explainable::class, 'explain');
        $origins = new Origins($this->schema(), $this->transformers);
        return $this->answer($samples, static fn(Dataset $features): array => array_map(
            $origins->regroup(...),
            $estimator->explain($features, $class),
        ));
    }

    #[Override]
    public function classes(): array
    {
        return $this->estimatorAs(Classifier::class, 'classes')->classes();
    }

    #[Override]
    public function score(Dataset $data): float
    {
        return $this->estimator()->score($this->transform($data));
    }

    /** The same as `ModelStore::save()`. */
    public function save(string $dir): void
    {
        ModelStore::save($this, $dir);
    }

    public static function load(string $dir): self
    {
        $model = ModelStore::load($dir);
        return $model instanceof self
            ? $model
            : throw new FileException(
                "the model in {$dir} is a " . $model::class . ', not a Pipeline; use ModelStore::load()',
            );
    }

    #[Override]
    public function toSaved(): array
    {
        return [
            'transformers' => $this->transformers,
            'estimator' => $this->estimator,
            'isFitted' => $this->schema !== null,
            ...($this->schema?->toSaved() ?? ['schema' => null]),
            ...array_filter(['extents' => $this->extents]),
        ];
    }

    #[Override]
    public static function fromSaved(array $saved): static
    {
        $shape = ['transformers' => [], 'estimator' => null, 'isFitted' => false];
        /** @var array{transformers: list<Transformer>, estimator: ?Estimator, isFitted: bool} $steps */
        $steps = TypeCheck::like(array_intersect_key($saved, $shape), $shape, 'a pipeline');
        $pipeline = new self($steps['transformers'], $steps['estimator']);
        $pipeline->schema = $steps['isFitted'] ? Schema::fromSaved($saved) : null;
        $pipeline->extents = TypeCheck::like($saved['extents'] ?? [], [], 'extents');
        return $pipeline;
    }

    /**
     * @template T
     * @param Dataset|Tensor|iterable<mixed> $samples
     * @param callable(Dataset): array<T> $predict
     * @return array<array-key, T> keyed as the samples are
     */
    private function answer(Dataset|Tensor|iterable $samples, callable $predict): array
    {
        return RowKeys::preserve($samples, fn(Dataset|Tensor|iterable $rows): array => $predict($this->transform(
            $rows,
        )));
    }

    /** @param callable(Dataset): ?Estimator $finish */
    private function learn(Dataset $data, callable $finish): static
    {
        [$before, $features, $extents] = [$this->copies(), $data, Extents::of($data)];
        try {
            foreach ($this->transformers as $transformer) {
                $next = $transformer->fit($features)->transform($features);
                // A user's transformer may make a new dataset, which would not know the rows' groups or times.
                $keys = $next->splitKeys() ?? (count($next) === count($features) ? $features->splitKeys() : null);
                $features = Dataset::of($next->source(), $keys);
            }
            $finish($features);
        } catch (Throwable $error) {
            // A failed estimator keeps its earlier fit, so the transformers go back to theirs.
            $this->transformers = $before;
            throw $error;
        }
        [$this->schema, $this->extents] = [Schema::of($data), $extents];
        return $this;
    }

    /** @return list<Transformer> */
    private function copies(): array
    {
        return array_map(static fn(Transformer $step): Transformer => clone $step, $this->transformers);
    }

    /**
     * @template T of object
     * @param class-string<T> $kind
     * @return T
     */
    private function estimatorAs(string $kind, string $method): object
    {
        $estimator = $this->estimator();
        return $estimator instanceof $kind
            ? $estimator
            : throw new ArgumentException('Pipeline: ' . $estimator::class . " has no {$method}()");
    }

    private static function transformer(mixed $step): Transformer
    {
        $advice = $step instanceof Estimator ? '; the estimator is the second argument' : '';
        return $step instanceof Transformer
            ? $step
            : throw new ArgumentException('Pipeline: ' . get_debug_type($step) . " is not a Transformer{$advice}");
    }
}
