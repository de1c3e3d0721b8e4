<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Closure;
use ReflectionFunction;
use ReflectionMethod;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\ShapeException;
use Talario\Internal\Layers\Loss;
use Talario\Internal\Modules\Property;
use Talario\Internal\Support\Show;
use Talario\NN\CrossEntropyLoss;
use Talario\NN\Functional;
use Talario\NN\Module;
use Talario\NN\NLLLoss;
use Talario\TalarioException;
use Talario\Tensor;

/**
 * A loss function, with how it averages a batch and whether it takes logits or probabilities.
 *
 * @internal
 */
final class Criterion
{
    /** The built-in loss module that computes the same, if one is known. */
    public readonly ?Loss $module;

    /** @param bool $isMeanOverRows whether it is known to divide by the batch's size, whatever the labels are */
    public function __construct(
        public readonly Closure $function,
        public readonly bool $isMeanOverRows = false,
    ) {
        $reflection = new ReflectionFunction($function);
        $owner = $reflection->getClosureThis();
        $this->module = match ([$reflection->getClosureScopeClass()?->name, $reflection->name]) {
            [Functional::class, 'crossEntropy'] => new CrossEntropyLoss(),
            [Functional::class, 'nllLoss'] => new NLLLoss(),
            default => $owner instanceof Loss && Property::isBuiltIn($owner::class) ? $owner : null,
        };
    }

    /** Whether it cannot be called with the outputs alone. */
    public function needsLabels(): bool
    {
        $function = new ReflectionFunction($this->function);
        $owner = $function->getClosureThis();
        $isForward = $owner instanceof Module && $function->name === '__invoke';
        return ($isForward ? new ReflectionMethod($owner, 'forward') : $function)->getNumberOfRequiredParameters() > 1;
    }

    public function loss(mixed $outputs, ?Tensor $target): Tensor
    {
        /** @var mixed $loss */
        $loss = $target === null ? ($this->function)($outputs) : ($this->function)($outputs, $target);
        if (!$loss instanceof Tensor) {
            throw new ArgumentException('Trainer: the loss must be a tensor, not ' . get_debug_type($loss));
        }
        if ($loss->numel() !== 1) {
            $shape = Show::value($loss->shape());
            throw new ShapeException("Trainer: the loss must be one number, the batch's mean, but has shape {$shape}");
        }
        return $loss;
    }

    /** @return array<array-key, Module> by name: the module that the loss is, and those that its closure binds */
    public function modules(): array
    {
        [$function, $modules] = [new ReflectionFunction($this->function), []];
        /** @var mixed $held */
        foreach (['this' => $function->getClosureThis()] + $function->getClosureUsedVariables() as $name => $held) {
            $modules += $held instanceof Module ? $held->namedModules("loss.{$name}") : [];
        }
        return $modules;
    }

    /**
     * Runs work that makes extra calls of the loss. Afterwards it restores the generator and the variables that the
     * closure binds by reference, so that the run is not affected.
     *
     * @template T
     * @param Closure(array<array-key, mixed>): T $work is given the variables' values
     * @param array<array-key, mixed> $values to assign to some of the variables while the work runs
     * @return T
     */
    public function withoutSideEffects(Closure $work, array $values = []): mixed
    {
        // Those that are bound by reference are references in this array too.
        $variables = (new ReflectionFunction($this->function))->getClosureUsedVariables();
        [$before, $generator] = [
            array_map(static fn(mixed $value): mixed => $value, $variables),
            Engine::getRngState(),
        ];
        $assign = static function (array $values) use ($variables): void {
            foreach (array_keys($values) as $name) {
                $variables[$name] = $values[$name];
            }
        };
        try {
            $assign($values);
            return $work($values + $before);
        } finally {
            $assign($before);
            Engine::setRngState($generator);
        }
    }

    /** A batch's loss, per sample. */
    public function mean(Tensor $loss, int $size): Tensor
    {
        return $this->module?->reduction === 'sum' ? $loss->detach()->div($size) : $loss;
    }

    /**
     * The output above which a binary label is predicted as positive: 0 for logits, and 0.5 for probabilities.
     *
     * The outputs' range cannot tell those apart, but the loss can, whatever function it is. For the label 0, a loss of
     * probabilities is least at the output 0, while a loss of logits goes on falling below that.
     *
     * @param Tensor $outputs of any batch, for their shape
     */
    public function threshold(Tensor $outputs, Tensor $target): float
    {
        $at = fn(float $output): float => $this->withoutSideEffects(function () use (
            $output,
            $outputs,
            $target,
        ): float {
            try {
                return (float) $this->loss(Tensor::fullLike($outputs, $output), Tensor::zerosLike($target))->item();
            } catch (TalarioException) {
                // binaryCrossEntropy refuses an output that is not a probability.
                return NAN;
            }
        });
        if (!($at(0.25) < $at(0.75))) {
            throw new ArgumentException(
                'accuracy: the loss does not show whether the outputs are logits or probabilities; give a metric with'
                . " your own threshold, such as 'accuracy' => fn (\$outputs, \$labels) => \$outputs->gt(0)->eq(\$labels)->float()->mean()",
            );
        }
        $belowZero = $at(-1.0);
        return $belowZero >= 0 && $belowZero < $at(0.0) ? 0.0 : 0.5;
    }
}
