<?php

declare(strict_types=1);

namespace Talario\Internal\Modules;

use Closure;
use Talario\Engine;
use Talario\Exception\AutogradException;
use Talario\Internal\Autograd\Callbacks;
use Talario\Internal\Native;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * The backward hooks of one call of a module. Its arguments and its results each pass through a function that changes
 * nothing, and whose gradient sees all of theirs at once.
 *
 * @internal
 */
final class BackwardHooks
{
    /** @var array<?Tensor> A null for each argument. */
    private array $noGradients = [];

    private bool $hasInputs = false;

    /** @var ?array<?Tensor> It is held from the results' gradient until the arguments'. */
    private ?array $gradOutput = null;

    /** @param array<int, Closure> $hooks */
    public function __construct(
        private readonly Module $module,
        private readonly array $hooks,
    ) {}

    /**
     * @param array<mixed> $arguments
     * @return array<mixed>
     */
    public function watchInputs(array $arguments): array
    {
        $this->noGradients = array_fill_keys(array_keys($arguments), null);
        $this->hasInputs = self::tracked($arguments) !== [];
        return self::watch($arguments, $this->run(...));
    }

    public function watchOutput(mixed $output): mixed
    {
        $watched = self::watch(is_array($output) ? $output : [$output], $this->noteOutput(...));
        return is_array($output) ? $watched : $watched[0] ?? null;
    }

    /**
     * @param array<?Tensor> $gradOutput
     * @return array<?Tensor>
     */
    private function noteOutput(array $gradOutput): array
    {
        $this->gradOutput = $gradOutput;
        if (!$this->hasInputs) {
            $this->run($this->noGradients);
        }
        return $gradOutput;
    }

    /**
     * @param array<?Tensor> $gradInput
     * @return array<?Tensor>
     */
    private function run(array $gradInput): array
    {
        [$gradOutput, $this->gradOutput] = [$this->gradOutput, null];
        // A second derivative can reach the arguments without going through the results.
        foreach ($gradOutput === null ? [] : $this->hooks as $hook) {
            $gradInput = self::checked($hook($this->module, $gradInput, $gradOutput) ?? $gradInput, $gradInput);
        }
        return $gradInput;
    }

    /**
     * @param array<?Tensor> $given
     * @return array<?Tensor>
     */
    private static function checked(mixed $result, array $given): array
    {
        $isGradient = static fn(mixed $value): bool => $value === null || $value instanceof Tensor;
        if (!is_array($result) || count($result) !== count($given) || array_filter($result, $isGradient) !== $result) {
            throw new AutogradException(sprintf(
                'a backward hook must return null, or an array with a tensor or null for each of the %d arguments',
                count($given),
            ));
        }
        /** @var array<?Tensor> */
        return array_combine(array_keys($given), $result);
    }

    /**
     * @param array<mixed> $values
     * @param Closure(array<?Tensor>): array<?Tensor> $backward
     * @return array<mixed>
     */
    private static function watch(array $values, Closure $backward): array
    {
        $tracked = self::tracked($values);
        if ($tracked === []) {
            return $values;
        }
        [$keys, $blanks, $list] = [
            array_keys($tracked),
            array_fill_keys(array_keys($values), null),
            array_values($tracked),
        ];
        [$ticket, $watched] = Native::attachGradient($list, $list, [], 'a backward hook');
        Callbacks::keep(
            $ticket,
            /** @param list<Tensor> $gradients */
            static function (array $_saved, array $gradients) use ($backward, $keys, $blanks): array {
                $all = $backward(array_replace($blanks, array_combine($keys, $gradients)));
                return array_map(static fn(int|string $key): ?Tensor => $all[$key] ?? null, $keys);
            },
        );
        return array_replace($values, array_combine($keys, $watched));
    }

    /**
     * @param array<mixed> $values
     * @return array<Tensor>
     */
    private static function tracked(array $values): array
    {
        $isTracked = static fn(mixed $value): bool => $value instanceof Tensor && $value->requiresGrad();
        /** @var array<Tensor> */
        return Engine::isGradEnabled() ? array_filter($values, $isTracked) : [];
    }
}
