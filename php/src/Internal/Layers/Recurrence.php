<?php

declare(strict_types=1);

namespace Talario\Internal\Layers;

use Talario\Exception\ShapeException;
use Talario\Internal\Support\Check;
use Talario\Internal\Support\Show;
use Talario\NN\Functional;
use Talario\NN\Module;
use Talario\Tensor;

/**
 * The arithmetic of one time step, which a cell and a whole recurrent layer share. A state is `[h]`, or `[h, c]`.
 *
 * @internal
 */
enum Recurrence
{
    case Tanh;
    case Relu;
    case Gru;
    case Lstm;

    public static function plain(string $owner, string $nonlinearity): self
    {
        Check::oneOf($owner, 'nonlinearity', $nonlinearity, ['tanh', 'relu']);
        return $nonlinearity === 'tanh' ? self::Tanh : self::Relu;
    }

    /** How many blocks of rows the weights have. */
    public function gates(): int
    {
        return match ($this) {
            self::Lstm => 4,
            self::Gru => 3,
            default => 1,
        };
    }

    /**
     * The initial state: the caller's, checked, or zeros.
     *
     * @param Tensor|array<mixed>|null $hx
     * @param list<list<int>> $shapes
     * @return list<Tensor>
     */
    public static function start(Module $owner, Tensor|array|null $hx, array $shapes, Tensor $input): array
    {
        if ($hx === null) {
            return array_map(static fn(array $shape): Tensor => Tensor::zeros(
                $shape,
                device: $input->device(),
            ), $shapes);
        }
        $state = is_array($hx) ? $hx : [$hx];
        $given = array_map(static fn(mixed $part): mixed => $part instanceof Tensor ? $part->shape() : $part, $state);
        if ($given !== $shapes) {
            throw new ShapeException(sprintf(
                '%s: for an input of shape %s, hx must be %s, not %s',
                Show::className($owner),
                Show::value($input->shape()),
                implode(' and ', array_map(Show::value(...), $shapes)),
                $given === [] ? 'empty' : implode(' and ', array_map(Show::value(...), $given)),
            ));
        }
        /** @var list<Tensor> */
        return $state;
    }

    /** The input's part of the gates, for any number of steps in one product. */
    public function project(Tensor $input, Tensor $weightIh, ?Tensor $biasIh, ?Tensor $biasHh): Tensor
    {
        // The hidden bias is added once here, and not in each step. A GRU cannot, because its reset gate scales that
        // bias.
        $bias = $biasHh === null || $this === self::Gru ? $biasIh : $biasIh?->add($biasHh) ?? $biasHh;
        return Functional::linear($input, $weightIh, $bias);
    }

    /**
     * @param Tensor $projected one step of what `project` returned
     * @param list<Tensor> $state
     * @return list<Tensor>
     */
    public function step(Tensor $projected, array $state, Tensor $weightHh, ?Tensor $biasHh): array
    {
        if ($this === self::Gru) {
            [$reset, $update, $new] = $projected->chunk(3, -1);
            [$hiddenReset, $hiddenUpdate, $hiddenNew] = Functional::linear($state[0], $weightHh, $biasHh)->chunk(3, -1);
            $candidate = $new->addcmul($reset->add($hiddenReset)->sigmoid(), $hiddenNew)->tanh();
            return [$candidate->lerp($state[0], $update->add($hiddenUpdate)->sigmoid())];
        }
        $gates = Functional::linear($state[0], $weightHh)->add($projected);
        if ($this !== self::Lstm) {
            return [$this === self::Tanh ? $gates->tanh() : $gates->relu()];
        }
        [$inputGate, $forgetGate, $candidate, $outputGate] = $gates->chunk(4, -1);
        $cell = $forgetGate->sigmoid()->mul($state[1])->addcmul($inputGate->sigmoid(), $candidate->tanh());
        return [$outputGate->sigmoid()->mul($cell->tanh()), $cell];
    }
}
