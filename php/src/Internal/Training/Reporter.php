<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use Psr\Log\LoggerInterface;
use Talario\Exception\NonFiniteException;
use Talario\Internal\Progress;
use Talario\Internal\Training\Distributed\Team;
use Talario\Training\History;

/**
 * Reports a run's progress to the terminal and to a logger. Paths go into a log record's context, not its message.
 *
 * @internal
 */
final class Reporter
{
    /** How often the loss is read from the device, to update the bar and to notice divergence. */
    private const READ_SECONDS = 0.25;

    private float $lastRead = 0.0;
    private float $epochStart = 0.0;
    private int $samplesBefore = 0;

    public function __construct(
        // @mago-expect analysis:non-existent-class-like psr/log is optional.
        private readonly ?LoggerInterface $logger,
        private readonly bool $showsProgress,
        private readonly bool $isLaunched = false,
    ) {}

    /** Only the first of several processes reports. The launcher stands between it and the terminal. */
    public function within(Team $team): self
    {
        return match (true) {
            $team->size === 1 => $this,
            $team->rank === 0 => new self($this->logger, $this->showsProgress, isLaunched: true),
            default => new self(null, showsProgress: false),
        };
    }

    public function started(int $shards, int $processes): void
    {
        if ($processes > 1) {
            $idle = $processes > $shards ? "; more than {$shards} add no speed" : '';
            $line = "Training on {$processes} processes, with shards: {$shards}{$idle}";
            $this->print($line);
            $this->log('info', $line, ['processes' => $processes, 'shards' => $shards]);
        }
    }

    public function resumed(string $path, int $step): void
    {
        $this->log('info', "Resuming after step {$step}", ['checkpoint' => $path, 'step' => $step]);
    }

    public function saved(string $path, int $step): void
    {
        $this->log('debug', "Saved a checkpoint after step {$step}", ['checkpoint' => $path, 'step' => $step]);
    }

    public function epochStarts(LossMeter $meter): void
    {
        [$this->epochStart, $this->samplesBefore] = [self::now(), $meter->samples];
    }

    public function wantsLoss(): bool
    {
        return (self::now() - $this->lastRead) > self::READ_SECONDS;
    }

    public function progress(int $epoch, RunConfig $config, LossMeter $meter): void
    {
        $this->lastRead = self::now();
        if ($this->showsProgress) {
            $rate = number_format(fdiv($meter->samples - $this->samplesBefore, $this->lastRead - $this->epochStart));
            $message = sprintf('loss %.4F, %s samples/s', $meter->read(), $rate);
            Progress::show(
                "Epoch {$epoch}/{$config->epochs}",
                $meter->batches,
                max($config->batches, $meter->batches),
                $message,
            );
        }
    }

    public function clear(): void
    {
        if ($this->showsProgress) {
            Progress::clear();
        }
    }

    /** @param array<string, float> $measures */
    public function epochEnded(int $epoch, int $epochs, array $measures): void
    {
        $show = static fn(string $name, float $value): string => sprintf('%s %.4h', $name, $value);
        $line = "Epoch {$epoch}/{$epochs}: " . implode(', ', array_map($show, array_keys($measures), $measures));
        $this->clear();
        $this->print($line);
        $this->log('info', $line, ['epoch' => $epoch, 'seconds' => self::now() - $this->epochStart] + $measures);
    }

    public function finished(History $history): void
    {
        if ($history->stoppedEarly) {
            [$epoch, $best] = [count($history), $history->bestEpoch];
            $message = "Stopped early after epoch {$epoch}" . ($best === null ? '' : "; the best was epoch {$best}");
            $this->log('info', $message, ['epoch' => $epoch, 'bestEpoch' => $best]);
        }
    }

    /** Logs the error, and adds to it which step the checkpoint holds. */
    public function diverged(NonFiniteException $error, ?int $savedStep): NonFiniteException
    {
        $error = $savedStep === null
            ? $error
            : new NonFiniteException("{$error->getMessage()} The checkpoint still holds step {$savedStep} of the run.");
        $this->log('error', 'Training stopped on a value that is not finite', ['exception' => $error]);
        return $error;
    }

    /** @param array<string, mixed> $context */
    private function log(string $level, string $message, array $context): void
    {
        // @mago-expect analysis:invalid-method-access
        $this->logger?->log($level, $message, $context);
    }

    private function print(string $line): void
    {
        // A web server has no STDERR, and a daemon may have closed it.
        $isOpen = defined('STDERR') && gettype(STDERR) === 'resource';
        if ($this->showsProgress && $isOpen && ($this->isLaunched || stream_isatty(STDERR))) {
            fwrite(STDERR, "{$line}\n");
        }
    }

    private static function now(): float
    {
        return (float) hrtime(true) / 1e9;
    }
}
