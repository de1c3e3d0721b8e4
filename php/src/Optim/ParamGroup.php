<?php

declare(strict_types=1);

namespace Talario\Optim;

use ArrayAccess;
use Closure;
use Override;
use Talario\Exception\ArgumentException;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * Parameters that share an optimizer's settings: `$group['lr'] = 0.01`. A name may also be spelt as in a state dict,
 * such as `weight_decay`. `$group['params']` lists the parameters.
 *
 * @implements ArrayAccess<mixed, mixed>
 */
final class ParamGroup implements ArrayAccess
{
    /**
     * The settings that the group was made with.
     *
     * @internal
     * @var array<string, mixed>
     */
    public readonly array $given;

    /**
     * @internal
     * @var array<string, mixed>
     */
    public array $settings;

    /** @var array<string, string> Each setting's name, by both of its spellings. */
    private readonly array $names;

    /**
     * @internal
     * @param list<Tensor> $params
     * @param array<array-key, mixed> $settings
     * @param array<string, mixed> $defaults
     * @param Closure(array<string, mixed>): void $check
     */
    public function __construct(
        /** @internal */
        public readonly array $params,
        array $settings,
        private readonly array $defaults,
        private readonly string $owner,
        private readonly Closure $check,
    ) {
        // A schedule adds initialLr, the rate that it starts from.
        $names = [...array_keys($defaults), 'initialLr'];
        $this->names = array_combine($names, $names) + array_combine(array_map(self::snakeCase(...), $names), $names);
        $this->settings = $this->changed($defaults, $settings);
        $this->given = $this->settings;
    }

    #[Override]
    public function offsetExists(mixed $offset): bool
    {
        return (
            $offset === 'params'
            || is_string($offset) && array_key_exists($this->names[$offset] ?? '', $this->settings)
        );
    }

    #[Override]
    public function offsetGet(mixed $offset): mixed
    {
        return $offset === 'params' ? $this->params : $this->settings[$this->name($offset)] ?? null;
    }

    #[Override]
    public function offsetSet(mixed $offset, mixed $value): void
    {
        $this->settings = $this->changed($this->settings, [$this->name($offset) => $value]);
    }

    #[Override]
    public function offsetUnset(mixed $offset): void
    {
        throw new ArgumentException("{$this->owner}: a group's settings can be changed, but not removed");
    }

    /**
     * @internal
     * @param array<int, Tensor> $copies of the parameters, by the original's object id
     */
    public function cloneFor(array $copies): self
    {
        $params = array_map(static fn(Tensor $own): Tensor => $copies[spl_object_id($own)] ?? $own, $this->params);
        $clone = new self($params, $this->given, $this->defaults, $this->owner, $this->check);
        $clone->settings = $this->settings;
        return $clone;
    }

    /** @internal */
    public function lr(): float
    {
        /** @var float */
        return $this->settings['lr'];
    }

    /**
     * The settings under PyTorch's names.
     *
     * @internal
     * @return array<string, mixed>
     */
    public function saved(): array
    {
        return array_combine(array_map(self::snakeCase(...), array_keys($this->settings)), $this->settings);
    }

    /**
     * The reverse of `saved()`, checked.
     *
     * @internal
     * @param array<array-key, mixed> $saved
     * @return array<string, mixed>
     */
    public function parse(array $saved): array
    {
        return $this->changed($this->defaults, $saved);
    }

    /**
     * @param array<string, mixed> $settings
     * @param array<array-key, mixed> $changes
     * @return array<string, mixed>
     */
    private function changed(array $settings, array $changes): array
    {
        $examples = $this->defaults + ['initialLr' => 0.0];
        foreach (array_keys($changes) as $key) {
            $name = $this->name($key);
            $settings[$name] = TypeCheck::like($changes[$key] ?? null, $examples[$name], "{$this->owner}: {$name}");
        }
        ($this->check)($settings);
        return $settings;
    }

    private function name(mixed $key): string
    {
        $key = is_scalar($key) ? (string) $key : get_debug_type($key);
        return (
            $this->names[$key] ?? throw new ArgumentException(
                "{$this->owner}: there is no setting '{$key}'; there are " . implode(', ', array_keys($this->defaults)),
            )
        );
    }

    private static function snakeCase(string $name): string
    {
        return strtolower((string) preg_replace('/[A-Z]/', '_$0', $name));
    }
}
