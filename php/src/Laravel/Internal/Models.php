<?php

declare(strict_types=1);

namespace Talario\Laravel\Internal;

use Closure;
use Illuminate\Database\Eloquent\Builder as EloquentBuilder;
use Illuminate\Database\Eloquent\Relations\Relation;
use Illuminate\Database\Query\Builder;
use ReflectionMethod;
use SplFileInfo;
use Talario\Dataset;
use Talario\Estimator;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\RowKeys;
use Talario\Tensor;

/**
 * The service behind the facade. It loads a model on each call, which is cheap once the weights are warm, so that a
 * long-lived process never serves a stale one.
 *
 * @internal
 */
class Models
{
    public function __construct(
        protected readonly ModelConfig $config,
    ) {}

    public function model(string $name): object
    {
        return $this->load($name);
    }

    public function save(string $name, object $model): void
    {
        $entry = $this->config->find($name);
        $entry instanceof SavedModel
            ? $entry->save($model)
            : throw new ArgumentException("save: the model '{$name}' needs a 'path' in config/talario.php");
    }

    /**
     * @param Dataset|Tensor|iterable<mixed> $inputs
     * @param mixed ...$arguments the model's further ones, here and below
     * @return array<array-key, mixed> with the keys of the inputs
     */
    public function predict(string $name, Dataset|Tensor|iterable $inputs, mixed ...$arguments): array
    {
        return $this->apply($name, 'predict', $inputs, $arguments);
    }

    /**
     * @param Dataset|Tensor|iterable<mixed> $inputs
     * @return array<array-key, array<array-key, float>> with the keys of the inputs
     */
    public function predictProba(string $name, Dataset|Tensor|iterable $inputs, mixed ...$arguments): array
    {
        /** @var array<array-key, array<array-key, float>> */
        return $this->apply($name, 'predictProba', $inputs, $arguments);
    }

    /** @param string|SplFileInfo|iterable<mixed> $texts texts, or images */
    public function embed(string $name, string|SplFileInfo|iterable $texts): Tensor
    {
        return $this->vectors($name, 'embed', $texts instanceof SplFileInfo ? $texts->getPathname() : $texts);
    }

    /** @param string|iterable<mixed> $texts */
    public function embedText(string $name, string|iterable $texts): Tensor
    {
        return $this->vectors($name, 'embedText', $texts);
    }

    /**
     * @param iterable<mixed> $documents
     * @return array<array-key, float>
     */
    public function rank(string $name, string $query, iterable $documents, mixed ...$arguments): array
    {
        /** @var array<array-key, float> */
        return $this->call($name, 'rank', [$query, RowKeys::preserve($documents, Inputs::texts(...))], $arguments);
    }

    /** @return list<array<string, mixed>> */
    public function search(string $name, string $query, mixed ...$arguments): array
    {
        /** @var list<array<string, mixed>> */
        return $this->call($name, 'search', [$query], $arguments);
    }

    /** @return array<string, mixed> */
    public function answer(string $name, string $question, string $text, mixed ...$arguments): array
    {
        /** @var array<string, mixed> */
        return $this->call($name, 'answer', [$question, $text], $arguments);
    }

    /** @param string|list<array{role: string, content: string}> $prompt */
    public function generate(string $name, string|array $prompt, mixed ...$arguments): string
    {
        /** @var string */
        return $this->call($name, 'generate', [$prompt], $arguments);
    }

    public function transcribe(string $name, string|SplFileInfo $audio, mixed ...$arguments): string
    {
        /** @var string */
        return $this->call($name, 'transcribe', [$audio], $arguments);
    }

    /** @return list<array{start: float, end: float, text: string}> */
    public function segments(string $name, string|SplFileInfo $audio, mixed ...$arguments): array
    {
        /** @var list<array{start: float, end: float, text: string}> */
        return $this->call($name, 'segments', [$audio], $arguments);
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
        return $this->config->find($name)->load();
    }

    /** @param string|iterable<mixed> $texts */
    protected function vectors(string $name, string $method, string|iterable $texts): Tensor
    {
        $embed = self::method($name, $this->load($name), $method);
        /** @var Tensor */
        return $embed(is_string($texts) ? $texts : Inputs::textList($texts));
    }

    /**
     * Calls a method that gives one result in all.
     *
     * @param non-empty-list<mixed> $inputs
     * @param array<array-key, mixed> $arguments
     */
    protected function call(string $name, string $method, array $inputs, array $arguments): mixed
    {
        return self::method($name, $this->load($name), $method)(...$inputs, ...$arguments);
    }

    /**
     * Calls a method that gives one result for each input. Estimators take rows, and other models texts or paths.
     *
     * @param Dataset|Tensor|iterable<mixed> $inputs
     * @param array<array-key, mixed> $arguments
     * @return array<array-key, mixed>
     */
    private function apply(string $name, string $method, Dataset|Tensor|iterable $inputs, array $arguments): array
    {
        $model = $this->load($name);
        /** @var Closure(mixed, mixed...): array<array-key, mixed> $call */
        $call = self::method($name, $model, $method);
        return RowKeys::preserve($inputs, static fn(Dataset|Tensor|iterable $rows): array => $call(
            $model instanceof Estimator ? Inputs::samples($rows) : Inputs::texts($rows),
            ...$arguments,
        ));
    }

    /** Models are told apart by their methods, so that the bridge names none of their classes. */
    private static function method(string $name, object $model, string $method): Closure
    {
        return method_exists($model, $method)
            ? (new ReflectionMethod($model, $method))->getClosure($model)
            : throw new ArgumentException(
                "{$method}: the model '{$name}' is a " . get_debug_type($model) . ", which has no {$method}()",
            );
    }
}
