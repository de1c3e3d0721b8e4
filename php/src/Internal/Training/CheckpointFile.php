<?php

declare(strict_types=1);

namespace Talario\Internal\Training;

use JsonException;
use Talario\Engine;
use Talario\Exception\ArgumentException;
use Talario\Exception\FileException;
use Talario\Internal\Data\Fingerprint;
use Talario\Internal\Persistence\ValueDecoder;
use Talario\Internal\Persistence\ValueEncoder;
use Talario\Internal\Support\TypeCheck;
use Talario\NN\Module;
use Talario\Optim\LRScheduler\LRScheduler;
use Talario\Optim\Optimizer;
use Talario\SafeTensorsIO;
use Talario\Tensor;

/**
 * Writes and reads a checkpoint. docs/training.md describes the format.
 *
 * @internal
 */
final class CheckpointFile
{
    private const FORMAT = 1;
    private const FORMAT_KEY = 'talario.checkpoint';
    private const ENTRIES_KEY = 'talario.entries';
    private const CHECKSUM_KEY = 'talario.checksum';
    private const GENERATOR = 'talario.generator';

    /** @param array<string, mixed> $entries */
    public function __construct(
        public readonly string $path,
        public readonly array $entries,
        public readonly Tensor $generator,
    ) {}

    /** @param array<array-key, mixed> $entries */
    public static function write(string $path, array $entries): void
    {
        $state = static fn(mixed $entry): mixed => self::isStateful($entry) ? $entry->stateDict() : $entry;
        $tensors = [self::GENERATOR => Engine::getRngState()];
        $encoder = new ValueEncoder(static function (mixed $value, string $at) use (&$tensors): array {
            if (!$value instanceof Tensor) {
                throw new ArgumentException("a checkpoint cannot hold '{$at}', which is " . get_debug_type($value));
            }
            $name = ValueEncoder::tensorName($at, $tensors);
            $tensors[$name] = $value;
            return ['tensor' => $name];
        });
        // The array of entries does not count towards their depth.
        $json = json_encode(
            $encoder->encode(array_map($state, $entries), '', depth: -1),
            JSON_THROW_ON_ERROR | JSON_UNESCAPED_SLASHES,
        );
        SafeTensorsIO::save($path, $tensors, [
            self::FORMAT_KEY => (string) self::FORMAT,
            self::ENTRIES_KEY => $json,
            self::CHECKSUM_KEY => self::checksum($json, $tensors),
        ]);
    }

    public static function read(string $path): self
    {
        $metadata = SafeTensorsIO::metadata($path);
        $format = $metadata[self::FORMAT_KEY] ?? throw new FileException(
            "{$path} is not a checkpoint; SafeTensorsIO::load() reads plain tensors",
        );
        if ($format !== (string) self::FORMAT) {
            throw new FileException(sprintf(
                '%s is a checkpoint in format %s, and this version reads only format %d; upgrade Talario',
                $path,
                $format,
                self::FORMAT,
            ));
        }
        // A GPU may have no room for a second copy of the model.
        $tensors = SafeTensorsIO::load($path, device: 'cpu');
        try {
            $entries = self::decode(
                $metadata[self::ENTRIES_KEY] ?? '',
                $tensors,
                $metadata[self::CHECKSUM_KEY] ?? null,
            );
            $generator = TypeCheck::tensor($tensors[self::GENERATOR] ?? null, Engine::getRngState(), self::GENERATOR);
        } catch (ArgumentException $error) {
            throw new FileException("the checkpoint {$path} is damaged: {$error->getMessage()}", previous: $error);
        }
        return new self($path, $entries, $generator);
    }

    /** @return array<array-key, mixed> */
    public function entry(string $name): array
    {
        if (!array_key_exists($name, $this->entries)) {
            throw new ArgumentException("it has no '{$name}', only " . implode(', ', array_keys($this->entries)));
        }
        return TypeCheck::like($this->entries[$name], [], $name);
    }

    /** An entry with its tensors, which were read to the CPU, on the default device. */
    public static function onDefaultDevice(mixed $value): mixed
    {
        return match (true) {
            is_array($value) => array_map(self::onDefaultDevice(...), $value),
            $value instanceof Tensor => $value->to(Engine::defaultDevice()),
            default => $value,
        };
    }

    /**
     * @param array<array-key, Tensor> $tensors
     * @param ?string $checksum which the oldest checkpoints lack
     * @return array<string, mixed>
     */
    private static function decode(string $json, array $tensors, ?string $checksum): array
    {
        if ($checksum !== null && $checksum !== self::checksum($json, $tensors)) {
            throw new ArgumentException('its contents do not match its checksum');
        }
        $decoder = new ValueDecoder(
            static fn(string $name): Tensor => $tensors[$name] ?? throw new ArgumentException(
                "there is no tensor '{$name}'",
            ),
            static fn(int $number): never => throw new ArgumentException("there is no object {$number}"),
        );
        try {
            /** @var array<string, mixed> */
            return TypeCheck::like(
                $decoder->decode(json_decode($json, true, flags: JSON_THROW_ON_ERROR)),
                [],
                'the entries',
            );
        } catch (JsonException $error) {
            throw new ArgumentException("the entries are not JSON ({$error->getMessage()})", previous: $error);
        }
    }

    /** @param array<array-key, Tensor> $tensors */
    private static function checksum(string $json, array $tensors): string
    {
        ksort($tensors, SORT_STRING);
        return hash('xxh128', $json . implode('', array_map(Fingerprint::ofTensor(...), $tensors)));
    }

    /** @psalm-assert-if-true Module|Optimizer|LRScheduler $value */
    private static function isStateful(mixed $value): bool
    {
        return $value instanceof Module || $value instanceof Optimizer || $value instanceof LRScheduler;
    }
}
