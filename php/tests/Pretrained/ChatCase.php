<?php

declare(strict_types=1);

namespace Talario\Tests\Pretrained;

use Talario\Engine;
use Talario\Internal\Pretrained\Text\Tokens;
use Talario\Pretrained\TextGenerator;
use Talario\Tensor;

abstract class ChatCase extends PublishedCase
{
    protected const CHAT = __DIR__ . '/../fixtures/chat';
    protected const MODEL = self::CHAT . '/model';
    protected const HELLO = [['role' => 'user', 'content' => 'Write a poem, and no JSON.']];

    protected static function recording(string $key): mixed
    {
        return json_decode(file_get_contents(self::CHAT . '/recorded.json'), true)[$key];
    }

    /** Those of the token after the recorded prompt, or after these ids. */
    protected static function logits(TextGenerator $chat, ?array $ids = null): array
    {
        $model = (fn() => $this->model)->call($chat);
        $tokens = new Tokens(Tensor::from([$ids ?? $chat->tokenizer()->encode(self::recording('prompt'))]));
        return Engine::noGrad(static fn() => $model->logits($model->forward($tokens)[0])[-1]->toArray());
    }
}
