<?php

declare(strict_types=1);

namespace Talario\Symfony\Internal;

use Override;
use SplFileInfo;
use Symfony\AI\Platform\Message\Content\Audio;
use Symfony\Component\Serializer\Normalizer\NormalizerInterface;

/**
 * Passes a recording on as its file, which is read a window at a time. The SDK's own would load it all, as base64.
 *
 * @internal
 */
final class AudioNormalizer implements NormalizerInterface
{
    /**
     * @param array<array-key, mixed> $context
     * @return array{type: string, audio: string|SplFileInfo}
     */
    #[Override]
    public function normalize(mixed $data, ?string $format = null, array $context = []): array
    {
        assert($data instanceof Audio, 'it supports nothing else');
        // An Audio that was serialized has its contents, and a path that may be another machine's.
        $path = (string) $data->asPath();
        return ['type' => 'audio', 'audio' => is_file($path) ? new SplFileInfo($path) : $data->asBinary()];
    }

    /** @param array<array-key, mixed> $context */
    #[Override]
    public function supportsNormalization(mixed $data, ?string $format = null, array $context = []): bool
    {
        return $data instanceof Audio;
    }

    /** @return array<class-string, bool> */
    #[Override]
    public function getSupportedTypes(?string $format): array
    {
        return [Audio::class => true];
    }
}
