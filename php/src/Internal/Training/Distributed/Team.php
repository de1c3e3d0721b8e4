<?php

declare(strict_types=1);

namespace Talario\Internal\Training\Distributed;

use Closure;
use Talario\Distributed\World;
use Talario\DType;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\DeviceException;
use Talario\Internal\Collectives;
use Talario\Internal\Persistence\ValueDecoder;
use Talario\Internal\Persistence\ValueEncoder;
use Talario\TalarioException;
use Talario\Tensor;
use Throwable;

/**
 * The processes of a training run, which share values and errors. Every one must make the same calls in the same order.
 *
 * @internal
 * @mago-expect lint:cyclomatic-complexity A process that is alone skips each exchange.
 */
final class Team
{
    public readonly int $rank;
    public readonly int $size;

    /** An error that every process has thrown at the same point, so that they are still in step. */
    private ?Throwable $common = null;

    /** @param ?World $world null for a run that this process does by itself, even under a launcher */
    public function __construct(
        public readonly ?World $world = null,
    ) {
        [$this->rank, $this->size] = [$world?->rank() ?? 0, $world?->size() ?? 1];
    }

    /** The world that is given, or else that of a launcher. */
    public static function of(?World $world): self
    {
        $joined = World::join();
        return new self($world ?? (Collectives::isLaunched() ? $joined : null));
    }

    /**
     * Runs work that has exchanges in it. If it throws, the other processes get the message and do not wait for ever.
     *
     * @template T
     * @param Closure(): T $work
     * @return T
     */
    public function guard(Closure $work): mixed
    {
        try {
            return $work();
        } catch (Throwable $error) {
            if ($this->size > 1 && $error !== $this->common) {
                Collectives::fail($error->getMessage());
            }
            throw $error;
        }
    }

    /**
     * Marks an error that follows from what all the processes have in common.
     *
     * @template E of Throwable
     * @param E $error
     * @return E
     */
    public function common(Throwable $error): Throwable
    {
        return $this->common = $error;
    }

    /**
     * Runs each process's own work, and waits for all. If any throws, all do.
     *
     * @template T
     * @param Closure(): T $work
     * @return T
     */
    public function together(Closure $work): mixed
    {
        if ($this->size === 1) {
            return $work();
        }
        try {
            $result = $work();
        } catch (Throwable $error) {
            try {
                Collectives::allGatherBytes($error::class . "\n{$error->getMessage()}");
            } catch (TalarioException) {
                // The others are at another exchange, and `guard` will tell them.
                throw $error;
            }
            throw $this->common($error);
        }
        foreach (array_filter(Collectives::allGatherBytes('')) as $rank => $report) {
            [$class, $message] = explode("\n", $report, 2);
            /** @var class-string<DeviceException> $class Ours all take a message, and a script may catch them by class. */
            $class = str_starts_with($class, 'Talario\\Exception\\') && class_exists($class)
                ? $class
                : DeviceException::class;
            // @mago-expect analysis:unsafe-instantiation
            throw $this->common(new $class("process {$rank} of {$this->size} failed: {$message}"));
        }
        return $result;
    }

    /**
     * What the work gives on the first process, which alone runs it.
     *
     * @template T
     * @param Closure(): T $work gives what `from` takes
     * @return T
     */
    public function onFirst(Closure $work): mixed
    {
        /** @var T */
        return $this->from(0, $this->together(fn(): mixed => $this->rank === 0 ? $work() : null));
    }

    /**
     * One process's value. The others get its tensors on the CPU.
     *
     * @template T
     * @param T $value scalars and tensors, in arrays
     * @return T
     */
    public function from(int $rank, mixed $value): mixed
    {
        if ($this->size === 1) {
            return $value;
        }
        if ($rank === $this->rank) {
            self::send($value, $rank);
            return $value;
        }
        /** @var array{mixed, list<array{list<int>, string}>} $parts */
        $parts = json_decode(Collectives::allGatherBytes('')[$rank], true, flags: JSON_THROW_ON_ERROR);
        $tensors = [];
        foreach ($parts[1] as [$shape, $dtype]) {
            Collectives::broadcast($tensors[] = Tensor::empty($shape, DType::from($dtype), 'cpu'), $rank);
        }
        $find = static fn(int|string $number): ?Tensor => $tensors[(int) $number] ?? null;
        /** @var T */
        return (new ValueDecoder($find, $find))->decode($parts[0]);
    }

    /** Whether the condition holds on any process. */
    public function any(bool $holds): bool
    {
        return $this->size === 1 || $this->world === null
            ? $holds
            : $this->world->allReduce(Tensor::full([], (int) $holds, DType::Int64, 'cpu'))->item() > 0;
    }

    /** Gives every process the generator of the first. */
    public function shareGenerator(): void
    {
        if ($this->size > 1) {
            Engine::setRngState($this->from(0, Engine::getRngState()));
        }
    }

    private static function send(mixed $value, int $rank): void
    {
        $tensors = [];
        $encoder = new ValueEncoder(static function (mixed $tensor, string $path) use (&$tensors): array {
            $tensors[] = $tensor instanceof Tensor
                ? $tensor
                : throw new ArgumentException("'{$path}' cannot go to another process: " . get_debug_type($tensor));
            return ['object' => count($tensors) - 1];
        });
        /** @var mixed $encoded */
        $encoded = $encoder->encode($value, '');
        $types = array_map(static fn(Tensor $tensor): array => [$tensor->shape(), $tensor->dtype()->value], $tensors);
        Collectives::allGatherBytes(json_encode([$encoded, $types], JSON_THROW_ON_ERROR));
        foreach ($tensors as $tensor) {
            Collectives::broadcast($tensor, $rank);
        }
    }
}
