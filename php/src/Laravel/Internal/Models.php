<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Illuminate\Database\Eloquent\Builder as EloquentBuilder;
use Illuminate\Database\Eloquent\Relations\Relation;
use Illuminate\Database\Query\Builder;
use Talario\Classifier;
use Talario\Dataset;
use Talario\Estimator;
use Talario\Exception\ArgumentException;
use Talario\Internal\Pretrained\PublishedClassifier;
use Talario\Pretrained\Embedder;
use Talario\Tensor;

/**
 * What is behind the facade. It holds no model: loading is warm, and so a long-lived process never serves a stale one.
 *
 * @internal
 */
class Models
{
    public function __construct(
        protected readonly Catalogue $catalogue,
    ) {}

    public function model(string $name): object
    {
        return $this->load($name);
    }

    /**
     * @param Dataset|Tensor|iterable<mixed> $inputs
     * @return list<bool|int|float|string>
     */
    public function predict(string $name, Dataset|Tensor|iterable $inputs): array
    {
        $model = $this->load($name);
        return match (true) {
            $model instanceof Estimator => $model->predict(Inputs::samples($inputs)),
            $model instanceof PublishedClassifier => $model->predict(Inputs::texts($inputs)),
            default => throw self::unable($name, $model, 'predict'),
        };
    }

    /**
     * @param Dataset|Tensor|iterable<mixed> $inputs
     * @return list<array<array-key, float>>
     */
    public function predictProba(string $name, Dataset|Tensor|iterable $inputs): array
    {
        $model = $this->load($name);
        return match (true) {
            $model instanceof Classifier => $model->predictProba(Inputs::samples($inputs)),
            $model instanceof PublishedClassifier => $model->predictProba(Inputs::texts($inputs)),
            default => throw self::unable($name, $model, 'predictProba'),
        };
    }

    /** @param string|iterable<mixed> $texts */
    public function embed(string $name, string|iterable $texts): Tensor
    {
        $model = $this->load($name);
        return $model instanceof Embedder
            ? $model->embed(is_string($texts) ? $texts : Inputs::texts($texts))
            : throw self::unable($name, $model, 'embed');
    }

    /** @param array<array-key, string> $types */
    public function dataset(
        EloquentBuilder|Relation|Builder $query,
        ?string $label = null,
        array $types = [],
        int $chunkSize = 1000,
        ?string $key = null,
    ): Dataset {
        $source = new KeyedQuery($query, $key);
        $rows = $source->selection()->rows($source->connection(), $chunkSize);
        if (!$rows->valid()) {
            throw new ArgumentException('dataset: the query has no rows');
        }
        return Dataset::fromRows(Inputs::withoutTensors($rows), $label, $types);
    }

    protected function load(string $name): object
    {
        return $this->catalogue->find($name)->load();
    }

    private static function unable(string $name, object $model, string $method): ArgumentException
    {
        return new ArgumentException(
            "{$method}: the model '{$name}' is a " . get_debug_type($model) . ", which has no {$method}()",
        );
    }
}
