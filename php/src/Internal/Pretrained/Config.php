<?php

declare(strict_types=1);

namespace Talario\Internal\Pretrained;

use Talario\Exception\FileException;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Memory;
use Talario\Internal\Support\Show;
use Talario\Internal\Support\TypeCheck;

/**
 * Typed access to one of a repository's JSON files. It records which keys were read, so that the rest can be refused.
 *
 * @internal
 * @mago-expect lint:too-many-methods Each type of setting has one.
 * @mago-expect lint:cyclomatic-complexity Each has its default.
 */
final class Config
{
    // @mago-format-ignore-next
    /** A key with one of these words, such as `name_or_path`, is a note about the model and not a setting. */
    private const METADATA = [
        'author', 'authors', 'comment', 'created', 'dataset', 'date', 'description', 'finetuned', 'finetuning',
        'license', 'metadata', 'name', 'note', 'notes', 'path', 'trained', 'url', 'version',
    ];

    /** @var array<array-key, true> */
    private array $read = [];

    /** @param array<array-key, mixed> $values */
    public function __construct(
        private readonly array $values,
        private readonly string $name,
    ) {}

    public static function parse(string $json, string $file): self
    {
        return new self(TypeCheck::like(Memory::parseJson($json, $file), [], $file), $file);
    }

    /**
     * The same file with other values for some keys.
     *
     * @param array<string, mixed> $changes a null changes nothing
     */
    public function with(array $changes): self
    {
        return new self(
            array_filter($changes, static fn(mixed $value): bool => $value !== null) + $this->values,
            $this->name,
        );
    }

    public function raw(string $key): mixed
    {
        $this->read[$key] = true;
        return $this->values[$key] ?? null;
    }

    public function has(string $key): bool
    {
        return $this->raw($key) !== null;
    }

    /** @return list<string> */
    public function keys(): array
    {
        return array_map(strval(...), array_keys($this->values));
    }

    public function size(string $key, ?int $default = null, int $least = 1): int
    {
        $size = $this->like($key, 0, $default);
        Check::between($this->name, $least, Check::MAX_SIZE, [$key => $size]);
        return $size;
    }

    public function optionalSize(string $key): ?int
    {
        return $this->has($key) ? $this->size($key) : null;
    }

    /** A size that a null turns off, while an absent key means the default. */
    public function sizeOrOff(string $key, int $default): ?int
    {
        return array_key_exists($key, $this->values) ? $this->optionalSize($key) : $default;
    }

    public function float(string $key, ?float $default = null): float
    {
        return $this->like($key, 0.0, $default);
    }

    public function flag(string $key, bool $default = false): bool
    {
        return $this->like($key, false, $default);
    }

    public function string(string $key, ?string $default = null): string
    {
        return $this->like($key, '', $default);
    }

    /**
     * The entry that a setting selects.
     *
     * @template T
     * @param array<array-key, T> $supported by the setting's value
     * @return T
     */
    public function choice(string $key, array $supported, int|string|null $default = null): mixed
    {
        $value = $this->like($key, array_key_first($supported) ?? '', $default);
        return array_key_exists($value, $supported)
            ? $supported[$value]
            : throw $this->unsupported($key, 'it may be ' . implode(' or ', array_keys($supported)));
    }

    /**
     * Refuses each of these settings unless it is absent or has the one supported value.
     *
     * @param array<string, mixed> $supported
     */
    public function expect(array $supported): void
    {
        foreach (array_map(json_encode(...), $supported) as $key => $json) {
            // JSON does not tell 1 from 1.0.
            if ($this->has($key) && json_encode($this->raw($key)) !== $json) {
                throw $this->unsupported($key, 'it may only be ' . (string) $json);
            }
        }
    }

    /**
     * Refuses every setting that has not been read, since it may change a result.
     *
     * @param list<string> $harmless those that are known to change none
     */
    public function refuseOthers(array $harmless = []): void
    {
        foreach (array_keys(array_diff_key($this->values, $this->read, array_flip($harmless))) as $key) {
            $words = explode('_', (string) $key);
            $isNote = $words[0] === '' || array_intersect($words, self::METADATA) !== [];
            if (!$isNote && !in_array($this->values[$key], [null, []], true)) {
                throw $this->unsupported((string) $key, 'if it has no effect, remove it from a copy of the model');
            }
        }
    }

    public function unsupported(string $key, string $advice): FileException
    {
        $value = is_scalar($this->raw($key)) ? ' ' . Show::value($this->raw($key)) : '';
        return new FileException("the {$key}{$value} in {$this->name} is not supported; {$advice}");
    }

    /**
     * The items of a list or a map, each of the example's type. A single value counts as a list of one.
     *
     * @template T
     * @param T $example
     * @return array<array-key, T>
     */
    public function each(string $key, mixed $example): array
    {
        $check = fn(mixed $item): mixed => TypeCheck::like($item, $example, "each of {$key} in {$this->name}");
        return array_map($check, $this->items($key));
    }

    /** @return array<array-key, mixed> the same, of any type */
    public function items(string $key): array
    {
        return is_scalar($this->raw($key)) ? [$this->raw($key)] : $this->like($key, [], []);
    }

    /** @return list<int> token ids, given as a list or as a single one */
    public function ids(string $key): array
    {
        return array_values($this->each($key, 0));
    }

    /** A nested object or list, which is empty if it is absent. */
    public function part(string $key): self
    {
        return new self($this->like($key, [], []), "{$key} in {$this->name}");
    }

    /** @return list<self> the items of a list of objects */
    public function parts(): array
    {
        return array_map($this->part(...), $this->keys());
    }

    /**
     * @template T
     * @param T $example
     * @param ?T $default
     * @return T
     */
    private function like(string $key, mixed $example, mixed $default): mixed
    {
        $subject = "{$key} in {$this->name}";
        if (!$this->has($key)) {
            return $default ?? throw new FileException("there is no {$subject}");
        }
        return TypeCheck::like($this->raw($key), $example, $subject);
    }
}
