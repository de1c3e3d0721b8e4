<?php

declare(strict_types=1);

namespace Talario\Laravel\Testing;

use Closure;
use Override;
use PHPUnit\Framework\Assert;
use Talario\Dataset;
use Talario\DType;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\RowKeys;
use Talario\Laravel\Internal\FakeAnswer;
use Talario\Laravel\Internal\Inputs;
use Talario\Laravel\Internal\ModelConfig;
use Talario\Laravel\Internal\Models;
use Talario\Tensor;

/** What `Talario::fake()` puts behind the facade. It loads no model. */
final class TalarioFake extends Models
{
    /** @var array<array-key, list<list<mixed>>> by model, the inputs of each call */
    private array $calls = [];

    /**
     * @internal
     * @param array<array-key, mixed> $answers
     */
    public function __construct(
        ModelConfig $config,
        private readonly array $answers,
    ) {
        parent::__construct($config);
    }

    #[Override]
    public function model(string $name): object
    {
        $this->record($name, []);
        return $this->load($name);
    }

    #[Override]
    public function save(string $name, object $model): void
    {
        $this->config->find($name);
        $this->calls[$name][] = [$model];
    }

    /** @return array<array-key, mixed> */
    #[Override]
    public function predict(string $name, Dataset|Tensor|iterable $inputs, mixed ...$arguments): array
    {
        return RowKeys::preserve($inputs, function (Dataset|Tensor|iterable $unkeyed) use ($name, $arguments): array {
            [$rows, $answer] = [$this->record($name, $unkeyed), $this->fakeAnswer($name)];
            return (
                $answer === null ? parent::predict($name, $rows, ...$arguments) : array_map($answer->label(...), $rows)
            );
        });
    }

    #[Override]
    public function predictProba(string $name, Dataset|Tensor|iterable $inputs, mixed ...$arguments): array
    {
        return RowKeys::preserve($inputs, function (Dataset|Tensor|iterable $unkeyed) use ($name, $arguments): array {
            [$rows, $answer] = [$this->record($name, $unkeyed), $this->fakeAnswer($name)];
            return (
                $answer === null
                    ? parent::predictProba($name, $rows, ...$arguments)
                    : array_map($answer->probabilities(...), $rows)
            );
        });
    }

    /** @param ?callable(list<mixed>): bool $callback takes the inputs of a call, and must accept one call */
    public function assertUsed(string $name, ?callable $callback = null): void
    {
        $how = $callback === null ? '' : ' with the expected inputs';
        Assert::assertTrue($this->times($name, $callback) > 0, "The model [{$name}] was not used{$how}.");
    }

    public function assertUsedTimes(string $name, int $times): void
    {
        $actual = $this->times($name, null);
        Assert::assertSame($times, $actual, "The model [{$name}] was used {$actual} times, not {$times}.");
    }

    /** @param ?callable(list<mixed>): bool $callback */
    public function assertNotUsed(string $name, ?callable $callback = null): void
    {
        Assert::assertSame(0, $this->times($name, $callback), "The model [{$name}] was used.");
    }

    public function assertNothingUsed(): void
    {
        $names = array_keys($this->calls);
        Assert::assertSame([], $names, 'These models were used: [' . implode(', ', $names) . '].');
    }

    #[Override]
    protected function load(string $name): object
    {
        return $this->fakeAnswer($name) === null
            ? (object) $this->answers[$name]
            : throw new ArgumentException("model: give Talario::fake() an object to stand in for '{$name}'");
    }

    #[Override]
    protected function vectors(string $name, string $method, string|iterable $texts): Tensor
    {
        $all = $this->record($name, is_string($texts) ? [$texts] : Inputs::textList($texts));
        $answer = $this->fakeAnswer($name);
        $vectors = $answer === null
            ? parent::vectors($name, $method, $all)
            : Tensor::from(array_map($answer->vector(...), $all), DType::Float32);
        return is_string($texts) ? $vectors->select(0, 0) : $vectors;
    }

    #[Override]
    protected function call(string $name, string $method, array $inputs, array $arguments): mixed
    {
        $this->record($name, $inputs);
        $answer = $this->fakeAnswer($name);
        return $answer === null ? parent::call($name, $method, $inputs, $arguments) : $answer->result($method, $inputs);
    }

    /** Null where an object stands in for the model. */
    private function fakeAnswer(string $name): ?FakeAnswer
    {
        // @mago-expect analysis:mixed-assignment
        $answer = $this->answers[$name] ?? throw new ArgumentException(
            "Talario::fake() was given no answer for the model '{$name}'",
        );
        $isModel = is_object($answer) && !$answer instanceof Closure && !$answer instanceof Tensor;
        return $isModel ? null : new FakeAnswer($name, $answer);
    }

    /**
     * @param Dataset|Tensor|iterable<mixed> $inputs
     * @return list<mixed>
     */
    private function record(string $name, Dataset|Tensor|iterable $inputs): array
    {
        $this->config->find($name);
        $rows = iterator_to_array(
            Inputs::each($inputs instanceof Tensor ? (array) $inputs->toArray() : $inputs),
            false,
        );
        $this->calls[$name][] = $rows;
        return $rows;
    }

    /** @param ?callable(list<mixed>): bool $callback */
    private function times(string $name, ?callable $callback): int
    {
        // This throws for a misspelt name, which would otherwise count as an unused model.
        $this->config->find($name);
        return count(array_filter($this->calls[$name] ?? [], $callback ?? static fn(array $_): bool => true));
    }
}
