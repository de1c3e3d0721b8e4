<?php

declare(strict_types=1);

namespace Talario\Internal\Modules;

use Closure;
use Talario\Autograd\RemovableHandle;
use Talario\NN\Module;
use Talario\Tensor;
use WeakMap;
use WeakReference;

/**
 * The hooks of one module. They are kept beside it and not in it, so nothing that saves, copies or compares a module
 * sees them.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Each kind of hook has its own rule for what it returns.
 */
final class Hooks
{
    /** @var ?WeakMap<Module, self> It is null until a module has a hook, so that calls need not look. */
    public static ?WeakMap $ofModules = null;

    private static int $registered = 0;

    /** @var array<'before'|'after'|'backward', array<int, Closure>> */
    private array $hooks = [];

    /** @param 'before'|'after'|'backward' $kind */
    public static function add(Module $module, string $kind, callable $hook, bool $prepend): RemovableHandle
    {
        /** @var WeakMap<Module, self> $all */
        $all = self::$ofModules ?? new WeakMap();
        [self::$ofModules, $own, $id] = [$all, $all[$module] ?? new self(), self::$registered++];
        [$all[$module], $earlier] = [$own, $own->hooks[$kind] ?? []];
        $own->hooks[$kind] = $prepend ? [$id => $hook(...)] + $earlier : $earlier + [$id => $hook(...)];
        $reference = WeakReference::create($own);
        return new RemovableHandle(static function () use ($reference, $kind, $id): void {
            $reference->get()?->remove($kind, $id);
        });
    }

    /** Calls a layer that gives a tensor. Its `forward()` alone would skip its hooks. Null passes the input on. */
    public static function call(?Module $layer, mixed $input, mixed ...$more): Tensor
    {
        /** @var Tensor */
        return $layer === null ? $input : $layer($input, ...$more);
    }

    /**
     * Runs `$forward` between a module's hooks.
     *
     * @param array<mixed> $arguments
     */
    public static function around(Module $module, Closure $forward, array $arguments): mixed
    {
        $hooks = self::$ofModules[$module]->hooks ?? [];
        foreach ($hooks['before'] ?? [] as $hook) {
            /** @var mixed $changed */
            $changed = $hook($module, $arguments);
            if ($changed !== null) {
                $changed = is_array($changed) ? $changed : [$changed];
                $arguments = $changed + array_filter($arguments, is_string(...), ARRAY_FILTER_USE_KEY);
            }
        }
        $backward = ($hooks['backward'] ?? []) === [] ? null : new BackwardHooks($module, $hooks['backward'] ?? []);
        $arguments = $backward?->watchInputs($arguments) ?? $arguments;
        /** @var mixed $output */
        $output = $forward(...$arguments);
        foreach ($hooks['after'] ?? [] as $hook) {
            /** @var mixed $output */
            $output = $hook($module, $arguments, $output) ?? $output;
        }
        return $backward === null ? $output : $backward->watchOutput($output);
    }

    /** @param 'before'|'after'|'backward' $kind */
    private function remove(string $kind, int $id): void
    {
        $this->hooks[$kind] = array_diff_key($this->hooks[$kind] ?? [], [$id => true]);
    }
}
