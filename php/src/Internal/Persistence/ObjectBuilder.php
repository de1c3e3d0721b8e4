<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use Talario\Exception\ArgumentException;
use Talario\Internal\Modules\AllocationBudget;
use Talario\Internal\Modules\Property;
use Talario\Internal\Support\TypeCheck;
use Talario\NN\Module;
use Talario\Persistable;

/**
 * Builds saved objects. A module is constructed from its arguments, and any child that differs from the saved one is
 * replaced. Tensors are filled only after the outermost module's constructor has run, since it may initialise them.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity Objects and their children are built by one recursion.
 */
final class ObjectBuilder
{
    /** @var array<int, Persistable|null> By number. An entry is null while its arguments are being built. */
    public array $built = [];

    /** @var array<int, array{Persistable, ModuleState, Record}> By object id. */
    private array $unfilled = [];

    /** @var array<int, true> The modules that are matched to a record, by object id. */
    private array $claimed = [];

    private int $depth = 0;
    private int $openModules = 0;
    private bool $hasCustomModule = false;

    /** @param bool $shareTensors whether modules should hold the saved tensors themselves wherever they can */
    public function __construct(
        private readonly Records $records,
        private readonly TensorBinder $binder,
        private readonly AllocationBudget $budget,
        private readonly bool $shareTensors,
    ) {}

    public function object(int $id): Persistable
    {
        $record = $this->records->get($id);
        if (array_key_exists($id, $this->built)) {
            return (
                $this->built[$id] ?? throw new ArgumentException("{$record->class} needs itself in order to be built")
            );
        }
        if (++$this->depth > ValueEncoder::MAX_DEPTH) {
            throw new ArgumentException('its objects are nested more than ' . ValueEncoder::MAX_DEPTH . ' deep');
        }
        $this->built[$id] = null;
        if ($record->isModule()) {
            $object = $this->module($id, $record);
        } else {
            $object = $record->build($this->decode($record->data));
            $this->built[$id] = $object;
            $this->restoreProperties($object, $record);
        }
        $this->depth--;
        return $object;
    }

    private function module(int $id, Record $record): Persistable
    {
        $this->openModules++;
        $data = $this->decode($record->data);
        /** @var Module&Persistable $module */
        $module = $this->budget->during(static fn(): Persistable => $record->build($data));
        $this->claim($id, $module);
        if (--$this->openModules === 0) {
            [$unfilled, $this->unfilled] = [$this->unfilled, []];
            foreach ($unfilled as [, $state, $saved]) {
                $this->binder->fill($state, $saved, $this->hasCustomModule && !$this->shareTensors);
            }
            foreach ($unfilled as [$filled, , $saved]) {
                $this->restoreProperties($filled, $saved);
            }
        }
        return $module;
    }

    /**
     * Matches a module to a record, and its children to the record's children. A child that does not match is built
     * anew.
     */
    private function claim(int $id, Module&Persistable $module): void
    {
        [$record, $state] = [$this->records->get($id), new ModuleState($module)];
        $state->expectMembersOf($record);
        [$this->built[$id], $this->claimed[spl_object_id($module)]] = [$module, true];
        $this->unfilled[spl_object_id($module)] = [$module, $state, $record];
        $this->hasCustomModule = $this->hasCustomModule || !Property::isBuiltIn($module::class);
        foreach ($record->modules as $name => $childId) {
            $child = $state->modules[$name];
            $isFree =
                !array_key_exists($childId, $this->built) && !array_key_exists(spl_object_id($child), $this->claimed);
            if ($isFree && $child instanceof Persistable && $this->records->describes($childId, $child)) {
                $this->claim($childId, $child);
            }
            $state->put($name, $this->object($childId));
        }
    }

    private function restoreProperties(Persistable $object, Record $record): void
    {
        if ($record->properties !== []) {
            ChangedProperties::restore($object, $this->decode($record->properties));
        }
    }

    /**
     * @param array<array-key, mixed> $encoded
     * @return array<string, mixed>
     */
    private function decode(array $encoded): array
    {
        $tensor = $this->openModules === 0 ? $this->binder->tensor(...) : $this->binder->copy(...);
        /** @var array<string, mixed> */
        return TypeCheck::like((new ValueDecoder($tensor, $this->object(...)))->decode($encoded), [], 'the data');
    }
}
