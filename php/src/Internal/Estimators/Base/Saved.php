<?php

declare(strict_types=1);

namespace Talario\Internal\Estimators\Base;

use Talario\Classifier;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\TypeCheck;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * Reads the fields of a saved estimator with `TypeCheck`, since a damaged file may hold anything.
 *
 * @internal
 */
final class Saved
{
    /** @param array<array-key, mixed> $fields */
    public function __construct(
        private readonly array $fields,
    ) {}

    public function has(string $name): bool
    {
        return ($this->fields[$name] ?? null) !== null;
    }

    /**
     * A field that must have the example's type.
     *
     * @template T
     * @param T $example
     * @return T
     */
    public function like(string $name, mixed $example): mixed
    {
        return TypeCheck::like($this->fields[$name] ?? null, $example, $name);
    }

    public function part(string $name): self
    {
        return new self($this->like($name, []));
    }

    public function count(string $name): int
    {
        return TypeCheck::count($this->fields[$name] ?? null, $name);
    }

    /** @return list<float> */
    public function floats(string $name): array
    {
        return TypeCheck::floats($this->like($name, []), $name);
    }

    public function tensor(string $name): Tensor
    {
        /** @var mixed $tensor */
        $tensor = $this->fields[$name] ?? null;
        return $tensor instanceof Tensor ? $tensor : throw new ArgumentException("{$name} must be a tensor");
    }

    public function module(string $name): Module
    {
        /** @var mixed $module */
        $module = $this->fields[$name] ?? null;
        return $module instanceof Module ? $module : throw new ArgumentException("{$name} must be a module");
    }

    public function classifier(string $name): Classifier
    {
        /** @var mixed $classifier */
        $classifier = $this->fields[$name] ?? null;
        return $classifier instanceof Classifier
            ? $classifier
            : throw new ArgumentException("{$name} must be a classifier");
    }

    /** @return list<self> */
    public function parts(string $name): array
    {
        $part = static fn(mixed $fields): self => new self(TypeCheck::like($fields, [], $name));
        return array_map($part, array_values($this->like($name, [])));
    }

    /** @return list<Tensor> */
    public function tensors(string $name): array
    {
        return array_map(static fn(Tensor $tensor): Tensor => $tensor, array_values($this->like($name, [])));
    }
}
