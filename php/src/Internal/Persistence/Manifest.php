<?php

declare(strict_types=1);

namespace Talario\Internal\Persistence;

use Talario\Exception\ArgumentException;
use Talario\Internal\Support\Memory;
use Talario\Internal\Support\TypeCheck;
use Talario\Tensor;

/**
 * The metadata of a saved model, as JSON. docs/saving-models.md describes the format.
 *
 * @internal
 */
final class Manifest
{
    public const HASH = 'xxh128';

    private const FORMAT = 1;
    private const FIELDS = [
        'talario.model' => self::FORMAT,
        'checksum' => null,
        'weights' => ['hash' => '', 'bytes' => 0],
        'trainable' => [],
        'objects' => [],
    ];

    /**
     * @param array<array-key, mixed> $objects
     * @param array<array-key, mixed> $trainable
     */
    private function __construct(
        public readonly string $weightsHash,
        private readonly int $weightsBytes,
        private readonly array $objects,
        private readonly array $trainable,
    ) {}

    public static function write(Snapshot $snapshot, string $weightsHash, int $weightsBytes): string
    {
        $body = self::body(
            ['hash' => $weightsHash, 'bytes' => $weightsBytes],
            $snapshot->trainable,
            $snapshot->objects,
        );
        return sprintf(
            "{\"talario.model\": %d,\n\"checksum\": \"%s\",\n%s",
            self::FORMAT,
            self::checksum($body),
            $body,
        );
    }

    public static function read(string $json): self
    {
        /** @var array<array-key, mixed> $fields */
        $fields = TypeCheck::like(Memory::parseJson($json, 'the metadata'), [], 'the metadata');
        /** @var int $format */
        $format = TypeCheck::like($fields['talario.model'] ?? null, 0, "the format version, 'talario.model',");
        if ($format !== self::FORMAT) {
            throw new ArgumentException(
                "it is in format {$format}, and this version reads only format " . self::FORMAT . '; upgrade Talario',
            );
        }
        /** @var array{checksum: mixed, weights: array{hash: string, bytes: int}, trainable: array<mixed>, objects: array<mixed>} $fields */
        $fields = TypeCheck::like($fields, self::FIELDS, 'the metadata');
        // The text as it stands is tried first. If Git or a formatter has changed its layout, it is encoded again.
        $isIntact =
            in_array($fields['checksum'], [null, self::checksum((string) strstr($json, '"weights": '))], true)
            || $fields['checksum'] === self::checksum(self::body(
                $fields['weights'],
                $fields['trainable'],
                $fields['objects'],
            ));
        if (!$isIntact) {
            throw new ArgumentException(
                "the metadata is damaged: its checksum differs. After editing it on purpose, set 'checksum' to null",
            );
        }
        // The hash becomes part of a path.
        if (preg_match('/^[0-9a-f]{32}$/D', $fields['weights']['hash']) !== 1) {
            throw new ArgumentException("the weights' hash is not 32 hexadecimal digits");
        }
        return new self(
            $fields['weights']['hash'],
            $fields['weights']['bytes'],
            $fields['objects'],
            $fields['trainable'],
        );
    }

    /** @param string|null $hash null if it was not computed */
    public function expectWeights(int $bytes, ?string $hash): void
    {
        if ($bytes !== $this->weightsBytes) {
            throw new ArgumentException("the weights are damaged: they have {$bytes} bytes, not {$this->weightsBytes}");
        }
        if (($hash ?? $this->weightsHash) !== $this->weightsHash) {
            throw new ArgumentException('the weights are damaged: their checksum differs');
        }
    }

    /** @param array<array-key, Tensor> $tensors */
    public function with(array $tensors): Snapshot
    {
        return new Snapshot($this->objects, $this->trainable, $tensors);
    }

    /**
     * One object on each line, for readable diffs.
     *
     * @param array{hash: string, bytes: int} $weights
     * @param array<array-key, mixed> $trainable
     * @param array<array-key, mixed> $objects
     */
    private static function body(array $weights, array $trainable, array $objects): string
    {
        $encode = static fn(mixed $value): string => json_encode(
            $value,
            JSON_THROW_ON_ERROR | JSON_UNESCAPED_SLASHES | JSON_UNESCAPED_UNICODE,
        );
        return sprintf(
            "\"weights\": %s,\n\"trainable\": %s,\n\"objects\": [\n%s\n]}\n",
            $encode($weights),
            $encode($trainable),
            implode(",\n", array_map($encode, $objects)),
        );
    }

    private static function checksum(string $body): string
    {
        return hash(self::HASH, str_replace("\n", '', $body));
    }
}
