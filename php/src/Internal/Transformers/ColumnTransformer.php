<?php

declare(strict_types=1);

namespace Talario\Internal\Transformers;

use Override;
use Talario\Dataset;
use Talario\Exception\ArgumentException;
use Talario\Internal\Data\Schema;
use Talario\Internal\Handle;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Constructor;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;
use Talario\Transformer;

/**
 * The base of the built-in transformers. It chooses the columns, reads later input as the training set was read, and
 * saves what was learned.
 *
 * @internal
 * @template TLearned of array
 */
abstract class ColumnTransformer implements Transformer
{
    protected const NUMBERS = ['float', 'int'];
    protected const SCALARS = ['float', 'int', 'bool', 'date', 'string'];

    /** Of the columns that it was fitted on. */
    private ?Schema $schema = null;

    /** @var ?TLearned */
    private ?array $learned = null;

    /** @param string|list<int|string>|null $columns */
    public function __construct(
        public readonly string|array|null $columns,
    ) {
        Check::names(Show::className($this), 'columns', (array) ($columns ?? []));
    }

    #[Override]
    public function fit(Dataset $data): static
    {
        [$this->learned, $this->schema] = $this->withNameInErrors(function () use ($data): array {
            $types = $this->chosenTypes($data);
            if (count($data) === 0) {
                throw new ArgumentException('there are no rows to learn from');
            }
            return [$this->learn($data->source()->frame(), $types), Schema::of($data, array_keys($types))];
        });
        return $this;
    }

    #[Override]
    public function transform(Dataset $data): Dataset
    {
        [$learned, $schema] = [$this->learned(), $this->schema];
        if ($schema === null || $schema->types === []) {
            return $data;
        }
        return $this->withNameInErrors(fn(): Dataset => $data->withFrame($this->apply(
            $schema->cast($data)->source()->frame(),
            $learned,
        )));
    }

    public function fitTransform(Dataset $data): Dataset
    {
        return $this->fit($data)->transform($data);
    }

    /**
     * For each column that it makes under a new name, the one that it is made from. Null if some are made from several.
     *
     * @internal
     * @return ?array<array-key, array-key>
     */
    public function origins(): ?array
    {
        return [];
    }

    #[Override]
    public function toSaved(): array
    {
        $schema = $this->schema?->toSaved() ?? ['schema' => []];
        return ['arguments' => Constructor::argumentsOf($this), ...$schema, 'learned' => $this->learned];
    }

    #[Override]
    public static function fromSaved(array $saved): static
    {
        $fields = ['arguments' => [], 'schema' => [], 'learned' => null];
        /** @var array{arguments: array<string, mixed>, schema: array<array-key, string>, learned: ?TLearned} $own */
        $own = TypeCheck::like(array_intersect_key($saved, $fields), $fields, 'a transformer');
        /** @var static $transformer */
        $transformer = Constructor::call(static::class, $own['arguments']);
        [$schema, $transformer->learned] = [Schema::fromSaved($saved), $own['learned']];
        $transformer->schema = $schema;
        if ($own['schema'] !== [] && !$schema->isSparse()) {
            // A dry run, so that damaged state fails at loading and not at the first prediction.
            $transformer->apply($schema->empty()->source()->frame(), $transformer->learned());
        }
        return $transformer;
    }

    /** @return list<string> the types of the columns that it takes when none are named */
    abstract protected function defaultTypes(): array;

    /** @return list<string> the types that a named column may have */
    protected function allowedTypes(): array
    {
        return $this->defaultTypes();
    }

    /**
     * @param array<array-key, string> $types
     * @return TLearned
     */
    abstract protected function learn(Handle $frame, array $types): array;

    /** @param TLearned $learned */
    abstract protected function apply(Handle $frame, array $learned): Handle;

    /** @return TLearned */
    protected function learned(): array
    {
        return (
            $this->learned ?? throw new ArgumentException(
                Show::className($this) . ': it is not fitted; call fit() first',
            )
        );
    }

    /**
     * @template T
     * @param array<array-key, string> $types
     * @param callable(string, string): T $learn called with each column's name and type
     * @return array<array-key, T>
     */
    protected static function byColumn(array $types, callable $learn): array
    {
        return array_combine(array_keys($types), array_map($learn, array_map(strval(...), array_keys($types)), $types));
    }

    /** @return array<array-key, string> the type of each column that it applies to */
    private function chosenTypes(Dataset $data): array
    {
        $features = array_diff_key($data->schema(), array_flip((array) ($data->label() ?? [])));
        if ($this->columns === null) {
            return array_intersect($features, $this->defaultTypes());
        }
        $types = $data->select($this->columns)->schema();
        foreach ($types as $name => $type) {
            if (!array_key_exists($name, $features)) {
                throw new ArgumentException("column '{$name}' is the label, which a transformer leaves as it is");
            }
            if (!in_array($type, $this->allowedTypes(), true)) {
                throw new ArgumentException(
                    "column '{$name}' has type {$type}, and not " . implode(' or ', $this->allowedTypes()),
                );
            }
        }
        return $types;
    }

    /**
     * Puts the transformer's name before an error's message, which then says what step of a pipeline failed.
     *
     * @template T
     * @param callable(): T $work
     * @return T
     */
    private function withNameInErrors(callable $work): mixed
    {
        try {
            return $work();
        } catch (ArgumentException $cause) {
            throw new ArgumentException(Show::className($this) . ": {$cause->getMessage()}", previous: $cause);
        }
    }
}
